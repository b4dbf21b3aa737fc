#include "io/file.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "data/stream.h"

namespace archil_bench {

File::File(Worker& worker, const std::string& path, int flags, bool direct, Opening opening)
    : worker_(worker), direct_(direct), direct_now_(direct) {
  const auto open = [&](int open_flags) {
    const auto call = [&] { return worker_.system().Open(path.c_str(), open_flags | O_NOFOLLOW | O_CLOEXEC, direct); };
    return opening == Opening::kAtOnce ? worker_.Try(Call::kOpen, call) : worker_.TryOnceReleased(Call::kOpen, call);
  };
  int64_t result = open(flags);
  // Another process holds a lease, which only a regular file can have, so it is safe to wait.
  if (result == -EWOULDBLOCK && (flags & O_NONBLOCK) != 0) result = open(flags & ~O_NONBLOCK);
  if (result < 0) Fail(Call::kOpen, result);
  fd_ = static_cast<int>(result);
}

File::~File() {
  if (fd_ < 0) return;
  worker_.watch().Lap();
  worker_.watch().Time(Call::kClose, [&] { return worker_.system().Close(fd_); });
}

void File::QueryAlignment() {
  if (!direct_) return;
  alignment_ = worker_.Must(Call::kStatx, [&] { return worker_.system().DirectAlignment(fd_); });
  // ext4 accepts O_DIRECT on a file that cannot have it, and silently buffers it.
  if (alignment_ == 0 || kChunkBytes % alignment_ != 0) Fail(Call::kStatx, -ENOTSUP);
}

void File::RequireAlignment(size_t block_bytes) {
  QueryAlignment();
  if (block_bytes % alignment_ != 0) Fail(Call::kStatx, -EINVAL);
}

struct stat File::Stat() {
  struct stat status {};
  worker_.Must(Call::kFstat, [&] { return os::OrErrno(fstat(fd_, &status)); });
  return status;
}

size_t File::Write(const uint8_t* data, size_t size) {
  size = PrepareTransfer(size);
  const int64_t result = worker_.Try(Call::kWrite, [&] { return worker_.system().Write(fd_, data, size); });
  if (result == 0) worker_.Fail(Call::kWrite, -EIO, "the store accepted no bytes");
  return FinishTransfer(Call::kWrite, result);
}

size_t File::Read(uint8_t* data, size_t size) {
  size = PrepareTransfer(size);
  return FinishTransfer(Call::kRead, worker_.Try(Call::kRead, [&] { return worker_.system().Read(fd_, data, size); }));
}

void File::WriteAll(const uint8_t* data, size_t size) {
  for (size_t written = 0; written < size;) written += Write(data + written, size - written);
}

size_t File::ReadAt(uint8_t* data, size_t size, uint64_t offset) {
  size_t done = 0;
  while (done < size) {
    const int64_t result =
        worker_.Try(Call::kRead, [&] { return worker_.system().ReadAt(fd_, data + done, size - done, offset + done); });
    if (result < 0) Fail(Call::kRead, result);
    if (result == 0) break;
    has_moved_ = true;
    done += result;
  }
  return done;
}

size_t File::FinishReadAt(int64_t result, uint8_t* data, size_t size, uint64_t offset) {
  if (result == -EINTR || result == -EAGAIN) return ReadAt(data, size, offset);
  if (result < 0) Fail(Call::kRead, result);
  has_moved_ = true;
  const auto done = static_cast<size_t>(result);
  return done == 0 ? 0 : done + ReadAt(data + done, size - done, offset + done);
}

void File::WriteAt(const uint8_t* data, size_t size, uint64_t offset) {
  for (size_t done = 0; done < size;) {
    const int64_t result = worker_.Try(
        Call::kWrite, [&] { return worker_.system().WriteAt(fd_, data + done, size - done, offset + done); });
    if (result < 0) Fail(Call::kWrite, result);
    if (result == 0) worker_.Fail(Call::kWrite, -EIO, "the store accepted no bytes");
    has_moved_ = true;
    done += result;
  }
}

void File::Rewind() {
  position_ = worker_.Must(Call::kLseek, [&] { return os::OrErrno(lseek(fd_, 0, SEEK_SET)); });
}

void File::SyncData() {
  const int64_t result = worker_.Try(Call::kFdatasync, [&] { return worker_.system().SyncData(fd_); });
  if (result < 0) worker_.Fail(Call::kFdatasync, result, os::kSyncDetail);
}

void File::Sync() {
  const int64_t result = worker_.Try(Call::kFsync, [&] { return worker_.system().Sync(fd_); });
  if (result < 0) worker_.Fail(Call::kFsync, result, os::kSyncDetail);
}

void File::Close() {
  // Never repeated: even after EINTR the descriptor is gone, and its number may be another thread's.
  const int fd = std::exchange(fd_, -1);
  const int64_t result = worker_.watch().Time(Call::kClose, [&] { return worker_.system().Close(fd); });
  if (result < 0) worker_.Fail(Call::kClose, result);
}

// Only whole blocks can move directly. Less than a block is buffered: the tail of the file, or what a short transfer
// left of a block, after which the file is direct again.
size_t File::PrepareTransfer(size_t size) {
  if (!direct_) return size;
  const size_t into_block = position_ % alignment_;
  const bool whole_blocks = into_block == 0 && size >= alignment_;
  if (whole_blocks != direct_now_) {
    worker_.Must(Call::kFcntl, [&] { return worker_.system().SetDirect(fd_, whole_blocks); });
    direct_now_ = whole_blocks;
  }
  return whole_blocks ? size - size % alignment_ : std::min(size, alignment_ - into_block);
}

size_t File::FinishTransfer(Call call, int64_t result) {
  if (result < 0) Fail(call, result);
  position_ += result;
  has_moved_ = true;
  return result;
}

void File::Fail(Call call, int64_t result) const {
  // ENOTSUP and EOPNOTSUPP are one number on Linux and two on macOS.
  const bool unsupported = result == -ENOTSUP;
  const bool refused = unsupported || result == -EINVAL || result == -EOPNOTSUPP;
  if (direct_now_ && !has_moved_ && refused) worker_.Fail(Fault::Kind::kDirectRefused, call, result);
  worker_.Fail(call, result);
}

}  // namespace archil_bench
