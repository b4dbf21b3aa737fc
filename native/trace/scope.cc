#include "trace/scope.h"

#include <sys/stat.h>

#include <algorithm>

namespace archil_bench::trace {
namespace {

constexpr size_t kMostRemembered = 4096;

// Each look is one more call on the store.
constexpr size_t kMostLooks = 256;

}  // namespace

Scope::Scope(const View& view, const std::string& folder, std::set<std::string> own_folders)
    : own_folders_(std::move(own_folders)) {
  const Place place = view.PlaceOf(WithoutRootSlash(folder));
  device_ = place.mount->device;
  base_ = place.InFileSystem();
  is_one_folder_ = device_ == view.Find("").device;
}

std::string Scope::FolderOf(const View& view, const Place& place, bool is_folder, Outcome outcome) {
  const std::string path = place.InFileSystem();
  std::string_view common = base_;
  std::string above;
  while (!IsUnder(common, path)) {
    common = common.substr(0, common.rfind('/'));
    above += "../";
  }
  std::string fallback = above.empty() ? "." : above.substr(0, above.size() - 1);
  if (common.size() == path.size()) return fallback;

  const size_t start = common.size() + 1;
  const auto folder_to = [&](size_t end) { return above + path.substr(start, end - start); };
  for (size_t from = start; from < path.size();) {
    const size_t end = std::min(path.find('/', from), path.size());
    if (own_folders_.count(path.substr(from, end - from)) > 0) {
      if (Exists(folder_to(end), outcome)) return folder_to(end);
      break;
    }
    from = end + 1;
  }

  const size_t end = std::min(path.find('/', start), path.size());
  std::string top = folder_to(end);
  const bool is_parent = end < path.size();
  if (Exists(top, is_parent || is_folder ? outcome : Outcome::kUnknown)) return top;
  if (!is_parent || outcome != Outcome::kFailed || end <= place.mount->root.size()) return fallback;
  return LookFor(top, view.Access(place.path.substr(0, place.path.size() - (path.size() - end)))) ? top : fallback;
}

bool Scope::Exists(const std::string& folder, Outcome outcome) {
  if (existing_.count(folder) > 0) return true;
  if (outcome != Outcome::kSucceeded) return false;
  if (existing_.size() >= kMostRemembered) existing_.clear();
  existing_.insert(folder);
  return true;
}

// For a folder in which every call so far has failed.
bool Scope::LookFor(const std::string& folder, const std::string& path) {
  if (looked_for_.size() >= kMostLooks || !looked_for_.insert(folder).second) return false;
  struct stat status {};
  return lstat(path.c_str(), &status) == 0 && Exists(folder, Outcome::kSucceeded);
}

}  // namespace archil_bench::trace
