#ifndef ARCHIL_BENCH_TRACE_VIEW_H_
#define ARCHIL_BENCH_TRACE_VIEW_H_

#include <sys/types.h>

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace archil_bench::trace {

// In this folder, the root's path is the empty string, so that a name can be appended to any path with a slash.
inline std::string WithoutRootSlash(std::string path) { return path == "/" ? "" : std::move(path); }

inline bool IsUnder(std::string_view folder, std::string_view path) {
  return path.substr(0, folder.size()) == folder && (path.size() == folder.size() || path[folder.size()] == '/');
}

struct FileSystemTypes {
  // The kernel itself is the file system, so a lookup needs no server.
  std::set<std::string> local;
  std::set<std::string> memory;
};

struct Mount {
  enum class Class { kKernel, kMemory, kDisk, kRemote };

  int id;
  int parent;
  // Bind mounts of one file system have the same device.
  std::string device;
  // The folder of the file system that is mounted.
  std::string root;
  std::string point;
  std::string type;
  // The mount at `/` is never remote: every path starts there.
  Class where;
  // Whether a path to it passes through a remote mount.
  bool is_behind_remote;
};

// A file, by a path that has no symlink as far as is known.
struct Place {
  const Mount* mount;
  std::string path;

  // Its path from the top of its file system, which is the same under every mount of that.
  std::string InFileSystem() const { return mount->root + path.substr(mount->point.size()); }
};

// The mounts and the root that a process sees.
class View {
 public:
  // `mountinfo` has the form of /proc/PID/mountinfo, and its mount points are relative to `top`. `root` is the
  // process's root. The tracer reaches that folder by the path `access`.
  View(std::string_view mountinfo, const std::string& top, std::string root, std::string access,
       const FileSystemTypes& types);

  static View Of(pid_t tid, const FileSystemTypes& types);
  // Processes that have the same key have the same view.
  static std::string KeyOf(pid_t tid);

  const std::string& root() const { return root_; }
  Place PlaceOf(std::string path) const { return {&Find(path), std::move(path)}; }
  const Mount& Find(std::string_view path) const;
  // The tracer's own path to a file.
  std::string Access(const std::string& path) const;

 private:
  // The first is a stand-in above all mounts, for a table that lacks the root.
  std::vector<Mount> mounts_;
  std::string root_;
  std::string access_;
};

}  // namespace archil_bench::trace

#endif  // ARCHIL_BENCH_TRACE_VIEW_H_
