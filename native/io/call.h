#ifndef ARCHIL_BENCH_IO_CALL_H_
#define ARCHIL_BENCH_IO_CALL_H_

#include <array>
#include <cstddef>
#include <cstdint>

namespace archil_bench {

// The calls that a worker times. A poll reports the current call by its name in kCallNames.
enum class Call : uint8_t {
  kNone,
  kOpen,
  kWrite,
  kFsync,
  kClose,
  kCommit,
  kRead,
  kFstat,
  kLstat,
  kReaddir,
  kStatx,
  kFcntl,
  kFdatasync,
  kFadvise,
  kMmap,
  kMsync,
  kFlock,
  kFallocate,
  kSetXattr,
  kGetXattr,
  kLseek,
  kCopyRange,
  kChmod,
  kRmdir,
  kUnlink,
  kMkdir,
  kSymlink,
  kReadlink,
  kSetTimes,
};

inline constexpr std::array kCallNames = {
    "",       "open",      "write",     "fsync",     "close",     "commit",          "read",  "fstat",
    "lstat",  "readdir",   "statx",     "fcntl",     "fdatasync", "fadvise",         "mmap",  "msync",
    "flock",  "fallocate", "fsetxattr", "fgetxattr", "lseek",     "copy_file_range", "chmod", "rmdir",
    "unlink", "mkdir",     "symlink",   "readlink",  "utimensat",
};
static_assert(kCallNames.size() == static_cast<size_t>(Call::kSetTimes) + 1);

inline const char* NameOf(Call call) { return kCallNames[static_cast<size_t>(call)]; }

}  // namespace archil_bench

#endif  // ARCHIL_BENCH_IO_CALL_H_
