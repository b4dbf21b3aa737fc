#ifndef ARCHIL_BENCH_TRACE_SCOPE_H_
#define ARCHIL_BENCH_TRACE_SCOPE_H_

#include <set>
#include <string>
#include <utility>

#include "trace/view.h"

namespace archil_bench::trace {

// Which files are on the store, and under which folder a call is counted.
class Scope {
 public:
  // The store is the file system of the folder in which the command runs. If that also holds the operating system, the
  // store is only this folder. `own_folders` are the names that count as a folder at any depth, such as node_modules.
  Scope(const View& view, const std::string& folder, std::set<std::string> own_folders);

  bool is_one_folder() const { return is_one_folder_; }

  bool Contains(const Place& place) const {
    return place.mount->device == device_ && (!is_one_folder_ || IsUnder(base_, place.InFileSystem()));
  }

  // What a call has shown about its path.
  enum class Outcome { kUnknown, kFailed, kSucceeded };

  // The folder's path from where the command runs: its first name, or the path to the first of `own_folders`. Only a
  // folder that exists is named, as any other name may be an argument of the command.
  std::string FolderOf(const View& view, const Place& place, bool is_folder, Outcome outcome);

 private:
  bool Exists(const std::string& folder, Outcome outcome);
  bool LookFor(const std::string& folder, const std::string& path);

  std::string device_;
  std::string base_;
  bool is_one_folder_;
  std::set<std::string> own_folders_;
  std::set<std::string> existing_;
  std::set<std::string> looked_for_;
};

}  // namespace archil_bench::trace

#endif  // ARCHIL_BENCH_TRACE_SCOPE_H_
