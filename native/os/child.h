#ifndef ARCHIL_BENCH_OS_CHILD_H_
#define ARCHIL_BENCH_OS_CHILD_H_

#include <sys/wait.h>

#include <cerrno>
#include <cstdint>

#if defined(__linux__)
#include <sys/prctl.h>
#endif

namespace archil_bench {

// The wait status of our own child, or a negative errno. Waiting for any child would steal Node's.
inline int64_t WaitFor(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) return -errno;
  }
  return status;
}

// While it is on, this process becomes the parent of its descendants' orphans. Only Linux offers that.
inline void AdoptOrphans([[maybe_unused]] bool on) {
#if defined(__linux__)
  prctl(PR_SET_CHILD_SUBREAPER, on ? 1 : 0);
#endif
}

}  // namespace archil_bench

#endif  // ARCHIL_BENCH_OS_CHILD_H_
