#include "trace/view.h"

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <utility>

#include "trace/proc.h"

namespace archil_bench::trace {
namespace {

constexpr int kTop = -1;

// Their files are no storage.
constexpr std::string_view kKernelTypes =
    " proc sysfs devtmpfs devpts cgroup cgroup2 mqueue debugfs tracefs securityfs selinuxfs bpf nsfs configfs ";

std::string UnescapePath(const std::string& field) {
  std::string path;
  for (size_t at = 0; at < field.size(); ++at) {
    if (field[at] != '\\') {
      path += field[at];
      continue;
    }
    path += static_cast<char>(std::strtol(field.substr(at + 1, 3).c_str(), nullptr, 8));
    at += 3;
  }
  return WithoutRootSlash(path);
}

Mount::Class ClassOf(const Mount& mount, const FileSystemTypes& types) {
  if (mount.point == "/dev" || kKernelTypes.find(" " + mount.type + " ") != std::string_view::npos) {
    return Mount::Class::kKernel;
  }
  if (types.memory.count(mount.type) > 0) return Mount::Class::kMemory;
  return mount.point.empty() || types.local.count(mount.type) > 0 ? Mount::Class::kDisk : Mount::Class::kRemote;
}

std::string LinkOf(pid_t tid, std::string_view name) { return ReadLink(ProcPath(tid, name)).value_or(""); }

}  // namespace

View::View(std::string_view mountinfo, const std::string& top, std::string root, std::string access,
           const FileSystemTypes& types)
    : mounts_({{kTop, kTop - 1, "", "", "", "", Mount::Class::kDisk, false}}),
      root_(std::move(root)),
      access_(std::move(access)) {
  std::set<int> ids;
  for (const std::string& line : Split(mountinfo, '\n')) {
    // Five fixed fields, the options and tags, a dash, and the type.
    const std::vector<std::string> fields = Split(line, ' ');
    if (fields.size() < 7) continue;
    const auto dash = std::find(fields.begin() + 5, fields.end() - 1, "-");
    Mount mount{};
    mount.id = static_cast<int>(std::strtol(fields[0].c_str(), nullptr, 10));
    if (dash == fields.end() - 1 || !ids.insert(mount.id).second) continue;
    mount.parent = static_cast<int>(std::strtol(fields[1].c_str(), nullptr, 10));
    mount.device = fields[2];
    mount.root = UnescapePath(fields[3]);
    mount.point = top + UnescapePath(fields[4]);
    mount.type = *(dash + 1);
    mount.where = ClassOf(mount, types);
    mounts_.push_back(std::move(mount));
  }
  for (Mount& mount : mounts_) {
    if (mount.id != kTop && (mount.parent == mount.id || ids.count(mount.parent) == 0)) mount.parent = kTop;
  }
  for (Mount& mount : mounts_) {
    if (mount.point.empty()) continue;
    const Mount& above = Find(std::string_view{mount.point}.substr(0, mount.point.rfind('/')));
    mount.is_behind_remote = above.where == Mount::Class::kRemote || above.is_behind_remote;
  }
}

View View::Of(pid_t tid, const FileSystemTypes& types) {
  std::string root = WithoutRootSlash(LinkOf(tid, "root"));
  // After a chroot, a process's own table lacks the mount that holds its root.
  if (LinkOf(tid, "ns/mnt") == LinkOf(getpid(), "ns/mnt")) {
    return {ReadFile("/proc/self/mountinfo"), "", root, root, types};
  }
  return {ReadFile(ProcPath(tid, "mountinfo")), root, root, ProcPath(tid, "root"), types};
}

std::string View::KeyOf(pid_t tid) { return LinkOf(tid, "ns/mnt") + LinkOf(tid, "root"); }

// It walks down as the kernel does. The longest matching mount point may be hidden under a later, shorter one.
const Mount& View::Find(std::string_view path) const {
  const Mount* found = mounts_.data();
  while (true) {
    const Mount* next = nullptr;
    for (const Mount& mount : mounts_) {
      if (mount.parent != found->id || !IsUnder(mount.point, path)) continue;
      if (next == nullptr || mount.point.size() <= next->point.size()) next = &mount;
    }
    if (next == nullptr) return *found;
    found = next;
  }
}

std::string View::Access(const std::string& path) const {
  return IsUnder(root_, path) ? access_ + path.substr(root_.size()) : path;
}

}  // namespace archil_bench::trace
