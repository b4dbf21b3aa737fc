// Copies a list of entries into the folder at the worker's path, untimed, or compares the copy with its source. The
// workers take the entries in order, so the folder that holds an entry must come from an earlier job.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <string>

#include "data/buffer.h"
#include "io/file.h"
#include "loops/loop.h"
#include "os/folder.h"

namespace archil_bench {
namespace {

constexpr size_t kPieceBytes = size_t{256} << 10;
constexpr mode_t kPermissions = 0777;
// FAT and some SMB servers keep times to two seconds.
constexpr time_t kTimeToleranceS = 2;

struct Entry {
  explicit Entry(const Value& value)
      : kind(value["kind"].AsString()),
        name(value["name"].AsBytes().begin(), value["name"].AsBytes().end()),
        mode(static_cast<mode_t>(value["mode"].AsInteger())),
        modified{static_cast<time_t>(value["seconds"].AsInteger()),
                 static_cast<int32_t>(value["nanoseconds"].AsInteger())},
        content(value["content"].IsNull() ? nullptr : &value["content"].AsBytes()),
        size(content != nullptr ? content->size() : value["size"].AsInteger()),
        offset(value["offset"].AsInteger()) {}

  std::string kind;
  // Its path below the root, with a leading slash.
  std::string name;
  mode_t mode;
  timespec modified;
  // A link's target, or the bytes that replace those of the source.
  const Value::Bytes* content;
  uint64_t size;
  // Of its bytes in a packed source.
  uint64_t offset;
};

// The bytes of one file. A fault here has the source's path.
class Source {
 public:
  Source(Worker& worker, const Value& job, const Entry& entry) : worker_(worker), entry_(entry) {
    if (entry.content != nullptr) return;
    const bool packed = job["packed"].AsBool();
    path_ = job["source"].AsString() + (packed ? "" : entry.name);
    worker.EnterPath(path_);
    // O_NONBLOCK, in case a FIFO has taken the file's place.
    file_.emplace(worker, path_, O_RDONLY | O_NONBLOCK);
    if (packed) return;
    const struct stat status = file_->Stat();
    const timespec modified = os::ModifiedAt(status);
    const bool same_time = modified.tv_sec == entry.modified.tv_sec && modified.tv_nsec == entry.modified.tv_nsec;
    if (!same_time || static_cast<uint64_t>(status.st_size) != entry.size) worker.Fail(Call::kFstat, -ESTALE);
  }

  const uint8_t* Read(uint8_t* buffer, size_t size, uint64_t at) {
    if (!file_) return entry_.content->data() + at;
    worker_.EnterPath(path_);
    if (file_->ReadAt(buffer, size, entry_.offset + at) < size) worker_.Fail(Call::kRead, -ESTALE);
    return buffer;
  }

 private:
  Worker& worker_;
  const Entry& entry_;
  std::string path_;
  std::optional<File> file_;
};

class Copier {
 public:
  Copier(Worker& worker, const Value& job) : worker_(worker), job_(job), root_(worker.Path()) {}

  void Do(const std::string& step, const Entry& entry) {
    const std::string path = root_ + entry.name;
    worker_.EnterPath(path);
    if (step == "verify") {
      entry.kind == "link" ? VerifyLink(entry, path) : VerifyFile(entry, path);
    } else if (step == "finish") {
      Finish(entry, path, worker_.Must(Call::kLstat, [&] { return ModeAt(path); }));
    } else if (entry.kind == "folder") {
      worker_.Must(Call::kMkdir, [&] { return os::OrErrno(mkdir(path.c_str(), entry.mode | S_IRWXU)); });
    } else if (entry.kind == "link") {
      // A link gets no time, as sshfs would set that of its target.
      const std::string target(entry.content->begin(), entry.content->end());
      worker_.Must(Call::kSymlink, [&] { return os::OrErrno(symlink(target.c_str(), path.c_str())); });
    } else {
      CopyFile(entry, path);
    }
  }

  Value Output() const {
    return Value::Object{{"otherModes", other_modes_}, {"otherTimes", other_times_}, {"repaired", repaired_}};
  }

 private:
  static int64_t ModeAt(const std::string& path) {
    struct stat status {};
    return lstat(path.c_str(), &status) < 0 ? -errno : static_cast<int64_t>(status.st_mode);
  }

  void CopyFile(const Entry& entry, const std::string& path) {
    Source source(worker_, job_, entry);
    worker_.EnterPath(path);
    File copy(worker_, path, File::kCreate);
    const mode_t mode = copy.Stat().st_mode;
    for (uint64_t at = 0; at < entry.size; at += kPieceBytes) {
      const size_t size = std::min<uint64_t>(kPieceBytes, entry.size - at);
      const uint8_t* piece = source.Read(expected_.data(), size, at);
      worker_.EnterPath(path);
      copy.WriteAll(piece, size);
    }
    copy.Close();
    Finish(entry, path, mode);
  }

  // A store may refuse these two calls, or ignore them. The step `verify` counts both cases.
  void Finish(const Entry& entry, const std::string& path, int64_t mode_now) {
    if ((mode_now & kPermissions) != entry.mode) {
      worker_.Try(Call::kChmod, [&] { return os::OrErrno(chmod(path.c_str(), entry.mode)); });
    }
    const std::array times = {entry.modified, entry.modified};
    worker_.Try(Call::kSetTimes, [&] { return os::OrErrno(utimensat(AT_FDCWD, path.c_str(), times.data(), 0)); });
  }

  void VerifyFile(const Entry& entry, const std::string& path) {
    Source source(worker_, job_, entry);
    worker_.EnterPath(path);
    File copy(worker_, path, O_RDONLY, false, File::Opening::kOnceReleased);
    const struct stat status = copy.Stat();
    const auto size_now = static_cast<uint64_t>(status.st_size);
    if (size_now != entry.size) Mismatch(std::min(size_now, entry.size));
    for (uint64_t at = 0; at < entry.size; at += kPieceBytes) {
      const size_t size = std::min<uint64_t>(kPieceBytes, entry.size - at);
      const uint8_t* piece = source.Read(expected_.data(), size, at);
      worker_.EnterPath(path);
      if (copy.ReadAt(found_.data(), size, at) < size || std::memcmp(piece, found_.data(), size) != 0) Mismatch(at);
    }
    if (HasMode(entry, status) && HasTime(entry, status)) return;
    // s3fs uploads a file after close has returned, which can undo a chmod that came in between.
    copy.Close();
    Finish(entry, path, status.st_mode);
    struct stat now {};
    worker_.Must(Call::kLstat, [&] { return os::OrErrno(lstat(path.c_str(), &now)); });
    if (!HasMode(entry, now)) ++other_modes_;
    if (!HasTime(entry, now)) ++other_times_;
    ++repaired_;
  }

  static bool HasMode(const Entry& entry, const struct stat& status) {
    return (status.st_mode & kPermissions) == entry.mode;
  }

  static bool HasTime(const Entry& entry, const struct stat& status) {
    return std::abs(os::ModifiedAt(status).tv_sec - entry.modified.tv_sec) <= kTimeToleranceS;
  }

  void VerifyLink(const Entry& entry, const std::string& path) {
    std::string target(entry.size + 1, '\0');
    target.resize(worker_.Must(Call::kReadlink,
                               [&] { return os::OrErrno(readlink(path.c_str(), target.data(), target.size())); }));
    if (target != std::string(entry.content->begin(), entry.content->end())) Mismatch(0);
  }

  [[noreturn]] void Mismatch(uint64_t offset) const {
    worker_.Fail(Fault::Kind::kDataMismatch, Call::kRead, 0, std::to_string(offset));
  }

  Worker& worker_;
  const Value& job_;
  const std::string root_;
  const Buffer expected_{kPieceBytes};
  const Buffer found_{kPieceBytes};
  uint64_t other_modes_ = 0;
  uint64_t other_times_ = 0;
  // The files whose mode and time were set a second time.
  uint64_t repaired_ = 0;
};

struct Position {
  std::atomic<size_t> next{0};
};

Value Run(Worker& worker, const Value& job) {
  std::atomic<size_t>& next = worker.Shared<Position>().next;
  const Value::Array& entries = job["entries"].AsArray();
  Copier copier(worker, job);
  worker.watch().Restart();
  for (size_t at = next++, done = 0; at < entries.size(); at = next++) {
    copier.Do(job["step"].AsString(), Entry(entries[at]));
    worker.SetDone(++done);
  }
  return copier.Output();
}

const Loop kLoop("copy_tree", Run);

}  // namespace
}  // namespace archil_bench
