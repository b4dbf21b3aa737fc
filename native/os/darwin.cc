#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>

#include "os/system.h"

// The macOS headers that come with zig lack <sys/xattr.h>.
extern "C" {
int fsetxattr(int fd, const char* name, const void* value, size_t size, uint32_t position, int options);
ssize_t fgetxattr(int fd, const char* name, void* value, size_t size, uint32_t position, int options);
}

namespace archil_bench::os {

const char* const kSyncDetail = "F_FULLFSYNC";

// CLOCK_MONOTONIC has only microseconds here.
int64_t NowNs() { return static_cast<int64_t>(clock_gettime_nsec_np(CLOCK_UPTIME_RAW)); }

int64_t System::Open(const char* path, int flags, bool direct) const {
  const int fd = open(path, flags, 0666);
  if (fd < 0 || !direct) return OrErrno(fd);
  if (SetDirect(fd, true) >= 0) return fd;
  close(fd);
  return -ENOTSUP;
}

// Plain fsync stops at the drive's cache.
int64_t System::Sync(int fd) const { return OrPlainFsync(fd, OrErrno(fcntl(fd, F_FULLFSYNC))); }

int64_t System::SyncData(int fd) const { return Sync(fd); }

int64_t System::SetDirect(int fd, bool direct) const { return OrErrno(fcntl(fd, F_NOCACHE, direct ? 1 : 0)); }

// F_NOCACHE takes any offset and length.
int64_t System::DirectAlignment(int /*fd*/) const { return 1; }

int64_t WriteBack(int fd) { return OrErrno(fsync(fd)); }

int64_t DisableReadAhead(int fd) { return OrErrno(fcntl(fd, F_RDAHEAD, 0)); }

int64_t DropCache(int fd, uint64_t size) {
  if (size == 0) return 0;
  void* mapping = mmap(nullptr, size, PROT_READ, MAP_SHARED, fd, 0);
  if (mapping == MAP_FAILED) return -errno;
  const int64_t result = OrErrno(msync(mapping, size, MS_INVALIDATE));
  munmap(mapping, size);
  return result;
}

int64_t PagesInCore(void* mapping, size_t size, uint8_t* pages) {
  return OrErrno(mincore(mapping, size, reinterpret_cast<char*>(pages)));
}

int64_t Allocate(int fd, off_t size) {
  fstore_t request{};
  request.fst_flags = F_ALLOCATEALL;
  request.fst_posmode = F_PEOFPOSMODE;
  request.fst_length = size;
  if (fcntl(fd, F_PREALLOCATE, &request) < 0) return -errno;
  return OrErrno(ftruncate(fd, size));
}

const bool kHasCopyRange = false;

int64_t CopyRange(int /*from*/, int /*to*/, size_t /*size*/) { return -ENOSYS; }

int64_t SetAttribute(int fd, const char* name, const char* value, size_t size) {
  return OrErrno(fsetxattr(fd, name, value, size, 0, 0));
}

int64_t GetAttribute(int fd, const char* name, char* value, size_t size) {
  return OrErrno(fgetxattr(fd, name, value, size, 0, 0));
}

}  // namespace archil_bench::os
