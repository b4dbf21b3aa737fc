#include "trace/resolver.h"

#include <algorithm>
#include <cerrno>

#include "trace/proc.h"

namespace archil_bench::trace {
namespace {

// The kernel's own limit.
constexpr int kMostLinks = 40;
constexpr size_t kMostRemembered = 8192;

bool MayLookAt(const Place& place, const Scope* untouched) {
  const Mount& mount = *place.mount;
  if (mount.where == Mount::Class::kRemote || mount.is_behind_remote) return false;
  return untouched == nullptr || !untouched->Contains(place);
}

}  // namespace

Place Resolver::Resolve(pid_t tid, const Spelling& spelling, const Scope* untouched) {
  std::string rest = spelling.text;
  Place place = {nullptr, rest[0] == '/' ? view_.root() : spelling.base};
  std::string& path = place.path;
  const auto go_up = [&] { path.resize(path == view_.root() || path.empty() ? path.size() : path.rfind('/')); };
  int links = 0;
  bool exists = true;
  for (size_t from = 0; (from = rest.find_first_not_of('/', from)) != std::string::npos;) {
    const size_t end = std::min(rest.find('/', from), rest.size());
    std::string name = rest.substr(from, end - from);
    from = end;
    if (name == "..") go_up();
    if (name == "." || name == "..") continue;
    if ((name == "self" || name == "thread-self") && view_.Find(path).type == "proc") name = std::to_string(tid);
    path.append("/").append(name);

    const bool is_last = end == rest.size();
    if (!exists || (is_last && !spelling.follows_last) || folders_.count(path) > 0) continue;
    place.mount = &view_.Find(path);
    if (!MayLookAt(place, untouched)) continue;
    const auto target = ReadLink(view_.Access(path));
    if (!target) {
      exists = errno == EINVAL;
      if (folders_.size() >= kMostRemembered) folders_.clear();
      if (exists && !is_last) folders_.insert(path);
      continue;
    }
    if (++links > kMostLinks) break;
    rest = *target + rest.substr(end);
    from = 0;
    go_up();
    // A link of /proc has the whole path, also after a chroot.
    if (rest[0] == '/') path = place.mount->type == "proc" ? "" : view_.root();
  }
  place.mount = &view_.Find(path);
  return place;
}

}  // namespace archil_bench::trace
