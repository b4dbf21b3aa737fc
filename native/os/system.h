#ifndef ARCHIL_BENCH_OS_SYSTEM_H_
#define ARCHIL_BENCH_OS_SYSTEM_H_

#include <sys/types.h>

#include <cstddef>
#include <cstdint>

// The operating system's file calls. A failure is returned as a negative errno, and nothing here retries.
// posix.cc has what all systems share; linux.cc and darwin.cc each have the rest.
namespace archil_bench::os {

int64_t NowNs();

inline constexpr int64_t kDefaultDirectAlignment = 4096;

// The calls of the timed loops. They are virtual so that tests can interrupt, shorten and fail them.
class System {
 public:
  virtual ~System() = default;

  virtual int64_t Open(const char* path, int flags, bool direct) const;
  virtual int64_t Write(int fd, const uint8_t* data, size_t size) const;
  virtual int64_t Read(int fd, uint8_t* data, size_t size) const;
  virtual int64_t WriteAt(int fd, const uint8_t* data, size_t size, uint64_t offset) const;
  virtual int64_t ReadAt(int fd, uint8_t* data, size_t size, uint64_t offset) const;
  // Flushes to stable storage. On macOS it may fall back to plain fsync, which PlainFsyncs() counts.
  virtual int64_t Sync(int fd) const;
  // As Sync(), without metadata that reading the data back does not need.
  virtual int64_t SyncData(int fd) const;
  virtual int64_t Close(int fd) const;
  virtual int64_t SetDirect(int fd, bool direct) const;
  // The alignment of direct transfers. Zero if the file system would buffer them.
  virtual int64_t DirectAlignment(int fd) const;
};

// The name of the call that Sync() makes, or empty for plain fsync.
extern const char* const kSyncDetail;

// Returns the result of a libc call, or the negative errno if the call failed.
int64_t OrErrno(int64_t result);

// Takes the result of F_FULLFSYNC. If the file system does not support that call, as SMB does not, this calls fsync.
int64_t OrPlainFsync(int fd, int64_t result);
// How often this process has fallen back so.
uint64_t PlainFsyncs();

int64_t SetStatusFlag(int fd, int flag, bool on);
// Writes dirty pages back, which is all that eviction needs.
int64_t WriteBack(int fd);
int64_t DisableReadAhead(int fd);
int64_t DropCache(int fd, uint64_t size);
// Sets one byte per page. Its lowest bit is set if the page is in memory.
int64_t PagesInCore(void* mapping, size_t size, uint8_t* pages);
int64_t Allocate(int fd, off_t size);
// Copies between the positions of two files, and returns the count. Only for a system that has kHasCopyRange.
int64_t CopyRange(int from, int to, size_t size);
extern const bool kHasCopyRange;
int64_t SetAttribute(int fd, const char* name, const char* value, size_t size);
int64_t GetAttribute(int fd, const char* name, char* value, size_t size);

}  // namespace archil_bench::os

#endif  // ARCHIL_BENCH_OS_SYSTEM_H_
