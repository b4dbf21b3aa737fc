#ifndef ARCHIL_BENCH_OS_FOLDER_H_
#define ARCHIL_BENCH_OS_FOLDER_H_

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <string>

#include "os/system.h"

#if defined(__linux__)
#include <sys/syscall.h>
#endif

// The calls on folders that differ between systems. A failure is returned as a negative errno.
namespace archil_bench::os {

#if defined(__linux__)

// Opens a folder only to refer to it. That needs no permission on the folder, and sends no open to the store.
inline constexpr int kReferToFolder = O_PATH | O_DIRECTORY | O_CLOEXEC;

// Equal for two descriptors on one mount. Before Linux 5.8 it is the device, which bind mounts of one file system
// share.
inline int64_t MountOf(int fd) {
  constexpr unsigned kMountId = 0x1000;
  constexpr int kDontSync = 0x4000;
  // The kernel's struct statx, which older headers lack. The mask is in the low half of the first word.
  std::array<uint64_t, 32> words{};
  constexpr size_t kMountIdWord = 18;
  const auto result = syscall(SYS_statx, fd, "", AT_EMPTY_PATH | kDontSync, kMountId, words.data());
  if (result == 0 && (words[0] & kMountId) != 0) return static_cast<int64_t>(words[kMountIdWord]);
  struct stat status {};
  return fstat(fd, &status) < 0 ? -errno : static_cast<int64_t>(status.st_dev);
}

// Gives the owner all rights to the folder `name`, unless that is a symlink or on another mount than `mount`.
inline int64_t UnlockFolder(int parent_fd, const char* name, int64_t mount) {
  const int fd = openat(parent_fd, name, kReferToFolder | O_NOFOLLOW);
  if (fd < 0) return -errno;
  // fchmod refuses such a descriptor.
  const std::string path = "/proc/self/fd/" + std::to_string(fd);
  const int64_t result = MountOf(fd) == mount ? OrErrno(chmod(path.c_str(), S_IRWXU)) : -EXDEV;
  close(fd);
  return result;
}

inline timespec ModifiedAt(const struct stat& status) { return status.st_mtim; }

#else

inline timespec ModifiedAt(const struct stat& status) { return status.st_mtimespec; }

inline constexpr int kReferToFolder = O_RDONLY | O_DIRECTORY | O_CLOEXEC;

inline int64_t MountOf(int fd) {
  struct stat status {};
  return fstat(fd, &status) < 0 ? -errno : static_cast<uint32_t>(status.st_dev);
}

inline int64_t UnlockFolder(int parent_fd, const char* name, int64_t mount) {
  struct stat status {};
  if (fstatat(parent_fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0) return -errno;
  if (!S_ISDIR(status.st_mode)) return -ENOTDIR;
  if (static_cast<uint32_t>(status.st_dev) != mount) return -EXDEV;
  return OrErrno(fchmodat(parent_fd, name, S_IRWXU, AT_SYMLINK_NOFOLLOW));
}

#endif

}  // namespace archil_bench::os

#endif  // ARCHIL_BENCH_OS_FOLDER_H_
