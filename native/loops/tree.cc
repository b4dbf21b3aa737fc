// Walks the tree at the worker's path, as `find` does, or reads every file in it, as a search does.
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "data/buffer.h"
#include "loops/loop.h"
#include "threads/work_queue.h"

namespace archil_bench {
namespace {

// The buffer size of ripgrep and of GNU grep is of this order.
constexpr size_t kReadBytes = size_t{64} << 10;
constexpr uint32_t kFnvOffset = 2166136261;
constexpr uint32_t kFnvPrime = 16777619;

// The digest must equal that of lib/directory/workloads/repository/digest.ts.
uint32_t HashName(uint32_t hash, std::string_view name) {
  hash = (hash ^ '/') * kFnvPrime;
  for (const char letter : name) hash = (hash ^ static_cast<uint8_t>(letter)) * kFnvPrime;
  return hash;
}

// Pads the data with zeros to a whole word. The buffer has room for that, as its size is a multiple of a word.
uint32_t SumWords(uint8_t* data, size_t size) {
  for (; size % sizeof(uint32_t) != 0; ++size) data[size] = 0;
  uint32_t sum = 0;
  for (size_t at = 0; at < size; at += sizeof(uint32_t)) {
    uint32_t word = 0;
    std::memcpy(&word, data + at, sizeof(word));
    sum += word;
  }
  return sum;
}

struct Folder {
  std::string path;
  // Of its path below the root.
  uint32_t hash = kFnvOffset;
  bool is_root = false;
};

// The folders that no worker has listed yet.
using Queue = WorkQueue<Folder>;

class Walker {
 public:
  Walker(Worker& worker, Queue& queue, bool read) : worker_(worker), queue_(queue), read_(read) {}

  void List(const Folder& folder) {
    worker_.EnterPath(folder.path);
    const auto close = [&](DIR* stream) { worker_.watch().Time(Call::kClose, [&] { return closedir(stream); }); };
    std::unique_ptr<DIR, decltype(close)> stream(nullptr, close);
    worker_.Must(Call::kOpen, [&] {
      stream.reset(opendir(folder.path.c_str()));
      return stream ? 0 : -errno;
    });
    // All names first: the clock is then read once for the listing, and not once for each name.
    worker_.Must(Call::kReaddir, [&] { return ReadNames(stream.get()); });
    for (const Entry& entry : entries_) {
      const char* name = &names_[entry.name_at];
      if (!folder.is_root || std::strcmp(name, ".git") != 0) Visit(folder, dirfd(stream.get()), name, entry.type);
    }
    names_.clear();
    entries_.clear();
  }

  Value::Object Output() const {
    return {{"files", files_}, {"folders", folders_}, {"bytes", bytes_}, {"digest", digest_}, {"checkNs", check_ns_}};
  }

 private:
  struct Entry {
    size_t name_at;
    unsigned char type;
  };

  int64_t ReadNames(DIR* stream) {
    for (;;) {
      errno = 0;
      const dirent* entry = readdir(stream);
      if (entry == nullptr) return -errno;
      const std::string_view name = entry->d_name;
      if (name == "." || name == "..") continue;
      entries_.push_back({names_.size(), entry->d_type});
      names_.append(name).push_back('\0');
    }
  }

  void Visit(const Folder& folder, int folder_fd, const char* name, unsigned char type) {
    const auto must = [&](Call call, const auto& function) {
      const int64_t result = worker_.Try(call, function);
      if (result >= 0) return result;
      worker_.EnterPath(folder.path + "/" + name);
      worker_.Fail(call, result);
    };
    struct stat status;
    status.st_size = 0;
    if (!read_ || type == DT_UNKNOWN) {
      must(Call::kLstat, [&] { return os::OrErrno(fstatat(folder_fd, name, &status, AT_SYMLINK_NOFOLLOW)); });
      type = S_ISDIR(status.st_mode) ? DT_DIR : S_ISREG(status.st_mode) ? DT_REG : DT_UNKNOWN;
    }
    const uint32_t hash = HashName(folder.hash, name);
    if (type == DT_DIR) {
      ++folders_;
      queue_.Add({folder.path + "/" + name, hash});
      return;
    }
    uint64_t size = status.st_size;
    uint32_t sum = 0;
    if (read_ && type == DT_REG) std::tie(size, sum) = ReadFile(folder_fd, name, must);
    bytes_ += size;
    digest_ += (hash | 1U) * (static_cast<uint32_t>(size) * kFnvPrime + sum + 1);
    worker_.SetDone(++files_);
  }

  // Returns the file's size and the sum of its words.
  template <typename Must>
  std::pair<uint64_t, uint32_t> ReadFile(int folder_fd, const char* name, const Must& must) {
    const int fd =
        must(Call::kOpen, [&] { return os::OrErrno(openat(folder_fd, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC)); });
    const auto close = [&](const int* open) { worker_.watch().Time(Call::kClose, [&] { return ::close(*open); }); };
    const std::unique_ptr<const int, decltype(close)> closer(&fd, close);
    uint64_t size = 0;
    uint32_t sum = 0;
    for (size_t filled = kReadBytes; filled == kReadBytes; size += filled) {
      filled = 0;
      for (int64_t moved = 1; moved > 0 && filled < kReadBytes; filled += moved) {
        moved =
            must(Call::kRead, [&] { return worker_.system().Read(fd, buffer_.data() + filled, kReadBytes - filled); });
      }
      sum += SumWords(buffer_.data(), filled);
      check_ns_ += worker_.watch().Lap();
    }
    return {size, sum};
  }

  Worker& worker_;
  Queue& queue_;
  const bool read_;
  const Buffer buffer_{kReadBytes};
  std::string names_;
  std::vector<Entry> entries_;
  uint64_t files_ = 0;
  uint64_t folders_ = 0;
  uint64_t bytes_ = 0;
  uint32_t digest_ = 0;
  int64_t check_ns_ = 0;
};

Value Run(Worker& worker, const Value& job) {
  Queue& queue = worker.Shared<Queue>();
  Walker walker(worker, queue, job["read"].AsBool());
  if (worker.index() == 0) queue.Add({worker.Path(), kFnvOffset, true});
  const int64_t origin_ns = worker.WaitForStart();

  const int64_t start_ns = worker.watch().Restart();
  for (auto folder = queue.Take(worker, false); folder; folder = queue.Take(worker, true)) walker.List(*folder);

  Value::Object output = walker.Output();
  output.insert(output.end(), {{"startNs", start_ns - origin_ns}, {"endNs", worker.watch().last_ns() - origin_ns}});
  return output;
}

const Loop kLoop("tree", Run);

}  // namespace
}  // namespace archil_bench
