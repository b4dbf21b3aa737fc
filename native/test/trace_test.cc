#if defined(__linux__)

#include <doctest/doctest.h>

#include <map>
#include <string>

#include "trace/scope.h"
#include "trace/tally.h"
#include "trace/view.h"

namespace archil_bench::trace {
namespace {

View SomeView() {
  return {
      "1 0 8:1 / / rw - ext4 /dev/sda rw\n"
      "2 1 0:5 / /mnt/a\\040b rw shared:1 - fuse.sshfs host: rw\n"
      "3 1 0:5 /app/src /bound rw - fuse.sshfs host: rw\n"
      "4 1 0:6 / /old/hidden rw - nfs host: rw\n"
      "5 1 0:7 / /old rw - tmpfs none rw\n"
      "6 2 8:1 /cache /mnt/a\\040b/app/local rw - ext4 /dev/sda rw\n",
      "",
      "",
      "",
      {{"ext4"}, {"tmpfs"}}};
}

std::map<std::string, double> ByFolder(const Tally& tally, const char* key) {
  std::map<std::string, double> sums;
  const Value totals = tally.ToValue();
  for (const Value& cell : totals["cells"].AsArray()) sums[cell["folder"].AsString()] += cell[key].AsNumber();
  return sums;
}

Account In(const std::string& folder) { return {"", folder, "program", Kind::kStat}; }

TEST_CASE("a path is on the mount that the kernel would reach") {
  const View view = SomeView();
  CHECK(view.Find("/mnt/a b/file").id == 2);
  CHECK(view.Find("/mnt/a bc").id == 1);
  CHECK(view.Find("/old/hidden/file").id == 5);
  CHECK(view.Find("/mnt/a b/app/local/file").is_behind_remote);
}

TEST_CASE("the store is the folder's file system, under every mount of it") {
  const View view = SomeView();
  Scope scope(view, "/mnt/a b/app", {"node_modules"});
  const auto folder_of = [&](const char* path) {
    REQUIRE(scope.Contains(view.PlaceOf(path)));
    return scope.FolderOf(view, view.PlaceOf(path), false, Scope::Outcome::kSucceeded);
  };
  CHECK(folder_of("/mnt/a b/app/file") == ".");
  CHECK(folder_of("/bound/deep/file") == "src");
  CHECK(folder_of("/mnt/a b/app/web/node_modules/a/node_modules/b") == "web/node_modules");
  CHECK(folder_of("/mnt/a b/other/file") == "../other");
  CHECK_FALSE(scope.Contains(view.PlaceOf("/mnt/a b/app/local/file")));
}

TEST_CASE("on the operating system's file system, the store is only the folder") {
  const View view = SomeView();
  const Scope scope(view, "/home/app", {});
  CHECK(scope.Contains(view.PlaceOf("/home/app/file")));
  CHECK_FALSE(scope.Contains(view.PlaceOf("/home/apple")));
}

TEST_CASE("calls that overlap divide the time, and keep their own latency") {
  Tally tally;
  tally.Resume(0);
  tally.Begin(1, In("a"), 0);
  tally.Begin(2, In("b"), 60);
  tally.End(1, In("a"), 100, {100, true}, 1);
  tally.End(2, In("b"), 110, {50, true}, 1);
  CHECK(ByFolder(tally, "shareNs") == std::map<std::string, double>{{"a", 80}, {"b", 30}});
  CHECK(ByFolder(tally, "latencyNs") == std::map<std::string, double>{{"a", 100}, {"b", 50}});
}

TEST_CASE("a pause counts a call as far as it has come, and no later call") {
  Tally tally;
  tally.Resume(0);
  tally.Begin(1, In("a"), 10);
  tally.Pause(40);
  tally.End(1, In("a"), 100, {90, true}, 1);
  tally.Begin(1, In("b"), 110);
  tally.End(1, In("b"), 120, {10, true}, 1);
  CHECK(ByFolder(tally, "shareNs") == std::map<std::string, double>{{"a", 30}});
}

TEST_CASE("many folders take bounded room, lose no call, and do not hide the slow one") {
  Tally tally;
  tally.Resume(0);
  int64_t now_ns = 0;
  for (int i = 0; i < 100'000; ++i) {
    const int64_t ns = i == 0 ? 1'000'000 : 10;
    tally.Begin(1, In(std::to_string(i)), now_ns);
    now_ns += ns;
    tally.End(1, In(std::to_string(i)), now_ns, {ns, true}, 1);
  }
  const auto counts = ByFolder(tally, "count");
  double all = 0;
  for (const auto& entry : counts) all += entry.second;
  CHECK(all == 100'000);
  CHECK(counts.size() <= 512);
  CHECK(counts.count("0") == 1);
}

}  // namespace
}  // namespace archil_bench::trace

#endif
