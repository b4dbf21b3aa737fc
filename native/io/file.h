#ifndef ARCHIL_BENCH_IO_FILE_H_
#define ARCHIL_BENCH_IO_FILE_H_

#include <fcntl.h>
#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <string>

#include "threads/worker.h"

namespace archil_bench {

// An open file. Its worker times every call, and a call that fails throws a Fault.
class File {
 public:
  static constexpr int kCreate = O_CREAT | O_EXCL | O_WRONLY;

  // kOnceReleased may wait, so it is for an open outside the timing.
  enum class Opening { kAtOnce, kOnceReleased };

  // Never follows a symbolic link in the last part of the path.
  File(Worker& worker, const std::string& path, int flags, bool direct = false, Opening opening = Opening::kAtOnce);
  ~File();
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  int fd() const { return fd_; }

  // Asks how direct transfers must be aligned. A direct file needs this before its first transfer.
  void QueryAlignment();
  // As QueryAlignment(), for a direct file that is accessed in blocks of this size.
  void RequireAlignment(size_t block_bytes);
  struct stat Stat();

  // One call each, which may move less than `size`. Only Read() returns zero, at the end of the file.
  // For a direct file, `data` is page-aligned whenever the position in the file is.
  size_t Write(const uint8_t* data, size_t size);
  size_t Read(uint8_t* data, size_t size);

  void WriteAll(const uint8_t* data, size_t size);
  // These continue a short transfer, and ignore the position. ReadAt() returns less than `size` only at the end of the
  // file.
  size_t ReadAt(uint8_t* data, size_t size, uint64_t offset);
  // Takes the result of a read at `offset` that was made by other means, and goes on as ReadAt() would.
  size_t FinishReadAt(int64_t result, uint8_t* data, size_t size, uint64_t offset);
  void WriteAt(const uint8_t* data, size_t size, uint64_t offset);
  void Rewind();
  void Sync();
  void SyncData();
  void Close();

 private:
  size_t PrepareTransfer(size_t size);
  size_t FinishTransfer(Call call, int64_t result);
  [[noreturn]] void Fail(Call call, int64_t result) const;

  Worker& worker_;
  const bool direct_;
  bool direct_now_;
  int fd_ = -1;
  size_t alignment_ = 1;
  uint64_t position_ = 0;
  bool has_moved_ = false;
};

}  // namespace archil_bench

#endif  // ARCHIL_BENCH_IO_FILE_H_
