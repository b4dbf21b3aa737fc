// Removes the folder at the worker's path, untimed. Below that folder it works only by descriptors and single names, so
// it follows no symlink. It enters no other mount, and changes the mode of nothing but the tree's own folders.
// After an error it removes what it can, and then reports the first error.
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "loops/loop.h"
#include "os/folder.h"
#include "threads/work_queue.h"

namespace archil_bench {
namespace {

// A folder of the tree, or the one that holds the tree. It stays open until everything in it has been dealt with.
struct Folder {
  Folder(std::shared_ptr<Folder> parent_folder, std::string own_name, std::string own_path)
      : parent(std::move(parent_folder)), name(std::move(own_name)), path(std::move(own_path)) {}
  ~Folder() { Close(); }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;

  int Close() { return fd < 0 ? 0 : close(std::exchange(fd, -1)); }

  // Null for the folder that holds the tree, which is not ours to change.
  const std::shared_ptr<Folder> parent;
  const std::string name;
  const std::string path;
  int fd = -1;
  // Its own listing, and its subfolders that are not finished.
  std::atomic<int64_t> unfinished{1};
  // Whether something in it has to stay.
  std::atomic<bool> stays{false};
};

struct Tree {
  WorkQueue<std::shared_ptr<Folder>> queue;
  // These two are set before the start.
  int64_t mount = 0;
  std::set<std::string> mount_points;
};

class Remover {
 public:
  Remover(Worker& worker, Tree& tree) : worker_(worker), tree_(tree) {}

  void Begin() {
    const std::string path = worker_.Path();
    const size_t slash = path.rfind('/');
    const auto holder = std::make_shared<Folder>(nullptr, "", path.substr(0, slash));
    const std::string holder_path = path.substr(0, slash + 1);
    holder->fd = static_cast<int>(
        worker_.Must(Call::kOpen, [&] { return os::OrErrno(open(holder_path.c_str(), os::kReferToFolder)); }));
    tree_.mount = worker_.Must(Call::kStatx, [&] { return os::MountOf(holder->fd); });
    Visit(holder, path.substr(slash + 1), DT_DIR);
  }

  void Empty(std::shared_ptr<Folder> folder) {
    worker_.EnterPath(folder->path);
    if (Open(*folder)) List(folder);
    // Whoever finishes the last part of a folder removes it.
    for (; folder->parent && --folder->unfinished == 0; folder = std::shared_ptr(folder->parent)) {
      worker_.EnterPath(folder->path);
      const bool was_open = folder->fd >= 0;
      worker_.watch().Time(Call::kClose, [&] { return folder->Close(); });
      if (folder->stays) {
        folder->parent->stays = true;
      } else if (was_open) {
        Remove(*folder->parent, folder->name, Call::kRmdir);
      }
    }
  }

  Value Output() const {
    if (fault_) throw Fault(*fault_);
    return Value::Object{{"mounts", mounts_}};
  }

 private:
  // Returns false if there is nothing to list.
  bool Open(Folder& folder) {
    Folder& parent = *folder.parent;
    const char* name = folder.name.c_str();
    const auto open = [&] {
      return os::OrErrno(openat(parent.fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    };
    int64_t result = TryIn(parent, Call::kOpen, open);
    if (result == -EACCES) {
      const int64_t unlocked =
          worker_.Try(Call::kChmod, [&] { return os::UnlockFolder(parent.fd, name, tree_.mount); });
      if (unlocked == -EXDEV) return KeepMount(folder, folder.path);
      result = worker_.Try(Call::kOpen, open);
    }
    if (result == -ENOTDIR || result == -ELOOP) {
      Remove(parent, folder.name, Call::kUnlink);
      return false;
    }
    if (!Check(folder, Call::kOpen, result)) return false;
    folder.fd = static_cast<int>(result);
    const int64_t mount = worker_.Try(Call::kStatx, [&] { return os::MountOf(folder.fd); });
    return Check(folder, Call::kStatx, mount) && (mount == tree_.mount || KeepMount(folder, folder.path));
  }

  void List(const std::shared_ptr<Folder>& folder) {
    // The stream gets a copy of the descriptor, so that its buffer is freed while the subfolders are removed.
    const auto close_stream = [&](DIR* open) { worker_.watch().Time(Call::kClose, [&] { return closedir(open); }); };
    std::unique_ptr<DIR, decltype(close_stream)> stream(nullptr, close_stream);
    const int64_t opened = worker_.Try(Call::kOpen, [&] {
      const int copy = fcntl(folder->fd, F_DUPFD_CLOEXEC, 0);
      if (copy >= 0) stream.reset(fdopendir(copy));
      const int error = stream ? 0 : errno;
      if (copy >= 0 && !stream) close(copy);
      return -error;
    });
    if (!Check(*folder, Call::kOpen, opened)) return;
    for (;;) {
      const dirent* entry = nullptr;
      worker_.EnterPath(folder->path);
      const int64_t result = worker_.Try(Call::kReaddir, [&] {
        errno = 0;
        entry = readdir(stream.get());
        return entry == nullptr ? -errno : 0;
      });
      if (!Check(*folder, Call::kReaddir, result) || entry == nullptr) return;
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") Visit(folder, entry->d_name, entry->d_type);
    }
  }

  // An entry of unknown type is opened as a folder, and is unlinked if it is none.
  void Visit(const std::shared_ptr<Folder>& folder, const std::string& name, unsigned char type) {
    std::string path = folder->path + "/" + name;
    if (tree_.mount_points.count(path) > 0) {
      KeepMount(*folder, path);
    } else if (type == DT_DIR || type == DT_UNKNOWN) {
      ++folder->unfinished;
      tree_.queue.Add(std::make_shared<Folder>(folder, name, std::move(path)));
    } else {
      worker_.EnterPath(path);
      Remove(*folder, name, Call::kUnlink);
    }
  }

  void Remove(Folder& folder, const std::string& name, Call call) {
    const int flags = call == Call::kRmdir ? AT_REMOVEDIR : 0;
    Check(folder, call, TryIn(folder, call, [&] { return os::OrErrno(unlinkat(folder.fd, name.c_str(), flags)); }));
  }

  // Makes a call on an entry of `folder`. If the folder's mode forbids that, it changes the mode and tries again.
  template <typename Function>
  int64_t TryIn(const Folder& folder, Call call, const Function& function) {
    const int64_t result = worker_.Try(call, function);
    if (result != -EACCES || !folder.parent) return result;
    worker_.Try(Call::kChmod, [&] { return os::OrErrno(fchmod(folder.fd, S_IRWXU)); });
    return worker_.Try(call, function);
  }

  // Returns whether the call succeeded. An entry that is gone already is no error.
  bool Check(Folder& folder, Call call, int64_t result) {
    if (result >= 0 || result == -ENOENT) return result >= 0;
    folder.stays = true;
    if (!fault_) fault_ = Fault{Fault::Kind::kSystem, static_cast<int>(-result), NameOf(call), worker_.Path(), ""};
    return false;
  }

  // Returns false.
  bool KeepMount(Folder& folder, const std::string& path) {
    folder.stays = true;
    mounts_.emplace_back(path);
    return false;
  }

  Worker& worker_;
  Tree& tree_;
  Value::Array mounts_;
  std::optional<Fault> fault_;
};

Value Run(Worker& worker, const Value& job) {
  Tree& tree = worker.Shared<Tree>();
  Remover remover(worker, tree);
  if (worker.index() == 0) {
    for (const Value& point : job["mountPoints"].AsArray()) {
      tree.mount_points.emplace(point.AsBytes().begin(), point.AsBytes().end());
    }
    worker.watch().Restart();
    remover.Begin();
  }
  worker.WaitForStart();
  worker.watch().Restart();
  for (auto folder = tree.queue.Take(worker, false); folder; folder = tree.queue.Take(worker, true)) {
    remover.Empty(std::move(*folder));
  }
  return remover.Output();
}

const Loop kLoop("remove_tree", Run);

}  // namespace
}  // namespace archil_bench
