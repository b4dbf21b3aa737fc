#ifndef ARCHIL_BENCH_TRACE_PROC_H_
#define ARCHIL_BENCH_TRACE_PROC_H_

#include <sys/types.h>
#include <unistd.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Reads what /proc tells of a traced thread. Nothing here asks the store's server.
namespace archil_bench::trace {

class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor() {
    if (fd_ >= 0) close(fd_);
  }

  int get() const { return fd_; }

 private:
  int fd_;
};

// /proc/TID/name
std::string ProcPath(pid_t tid, std::string_view name);

// /proc/TID/fd/FD
std::string FdPath(pid_t tid, int fd);

// Empty if the file cannot be read.
std::string ReadFile(const std::string& path);

// The parts of `text` that are not empty. A string stream would add the locales, 1 MB, to each prebuild.
std::vector<std::string> Split(std::string_view text, char separator);

// The entries of a folder such as /proc/PID/task.
std::vector<int> ListNumbers(const std::string& folder);

// On failure it leaves errno set.
std::optional<std::string> ReadLink(const std::string& path);

// The type and permissions of a file, from the kernel's cache alone. Zero if they are unknown.
mode_t CachedMode(const std::string& path);

// The scheduler's counters of one thread.
struct Scheduling {
  int64_t running_ns = 0;
  // Ready to run, and waiting for a CPU.
  int64_t queued_ns = 0;
  // How often it was given a CPU.
  int64_t slices = 0;
};

// Reads the open file /proc/TID/schedstat. All counters are zero where the kernel keeps none.
Scheduling ReadScheduling(const Descriptor& file);

}  // namespace archil_bench::trace

#endif  // ARCHIL_BENCH_TRACE_PROC_H_
