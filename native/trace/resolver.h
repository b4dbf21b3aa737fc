#ifndef ARCHIL_BENCH_TRACE_RESOLVER_H_
#define ARCHIL_BENCH_TRACE_RESOLVER_H_

#include <sys/types.h>

#include <set>
#include <string>
#include <utility>

#include "trace/scope.h"
#include "trace/view.h"

namespace archil_bench::trace {

// A path as a call gave it.
struct Spelling {
  // Where a relative path starts.
  std::string base;
  std::string text;
  bool follows_last = true;
};

// Finds the file that a path names in one view. It reads no symlink on a remote mount: that would be one more call on
// the store, and would fill its caches. The store must answer the lookup of such a link in any case.
class Resolver {
 public:
  explicit Resolver(View view) : view_(std::move(view)) {}

  const View& view() const { return view_; }

  // It does not look at the files of `untouched`, which may be null.
  Place Resolve(pid_t tid, const Spelling& spelling, const Scope* untouched);

  // Call it when a folder may have become a symlink.
  void Forget() { folders_.clear(); }

 private:
  View view_;
  // The paths that are known to be no symlinks.
  std::set<std::string> folders_;
};

}  // namespace archil_bench::trace

#endif  // ARCHIL_BENCH_TRACE_RESOLVER_H_
