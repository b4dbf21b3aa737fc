#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "os/statx.h"
#include "os/system.h"

namespace archil_bench::os {

const char* const kSyncDetail = "";

int64_t NowNs() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return int64_t{now.tv_sec} * 1'000'000'000 + now.tv_nsec;
}

int64_t System::Open(const char* path, int flags, bool direct) const {
  return OrErrno(open(path, direct ? flags | O_DIRECT : flags, 0666));
}

int64_t System::Sync(int fd) const { return OrErrno(fsync(fd)); }

int64_t System::SyncData(int fd) const { return OrErrno(fdatasync(fd)); }

int64_t System::SetDirect(int fd, bool direct) const { return SetStatusFlag(fd, O_DIRECT, direct); }

int64_t System::DirectAlignment(int fd) const {
  Statx status{};
  const auto result = syscall(SYS_statx, fd, "", AT_EMPTY_PATH | kStatxDontSync, kStatxDioAlign, &status);
  if (result != 0 || (status.mask & kStatxDioAlign) == 0) return kDefaultDirectAlignment;
  return std::max(status.dio_mem_align, status.dio_offset_align);
}

int64_t WriteBack(int fd) { return OrErrno(fdatasync(fd)); }

int64_t DisableReadAhead(int fd) { return -posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM); }

int64_t DropCache(int fd, uint64_t /*size*/) { return -posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED); }

int64_t PagesInCore(void* mapping, size_t size, uint8_t* pages) { return OrErrno(mincore(mapping, size, pages)); }

// Not posix_fallocate, which writes zeros where the file system refuses.
int64_t Allocate(int fd, off_t size) { return OrErrno(fallocate(fd, 0, 0, size)); }

const bool kHasCopyRange = true;

// glibc before 2.27 lacks the call, and until 2.30 it reads and writes where the kernel refuses.
int64_t CopyRange(int from, int to, size_t size) {
  return OrErrno(syscall(SYS_copy_file_range, from, nullptr, to, nullptr, size, 0));
}

int64_t SetAttribute(int fd, const char* name, const char* value, size_t size) {
  return OrErrno(fsetxattr(fd, name, value, size, 0));
}

int64_t GetAttribute(int fd, const char* name, char* value, size_t size) {
  return OrErrno(fgetxattr(fd, name, value, size));
}

}  // namespace archil_bench::os
