#ifndef ARCHIL_BENCH_TRACE_TALLY_H_
#define ARCHIL_BENCH_TRACE_TALLY_H_

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>

#include "data/value.h"
#include "trace/calibration.h"
#include "trace/syscalls.h"

namespace archil_bench::trace {

// Where a call is counted.
struct Account {
  // Empty for the store. Otherwise the point of another mount, whose calls are summed as one.
  std::string mount;
  std::string folder;
  std::string program;
  Kind kind = Kind::kOther;
};

// Sums the calls as they end, in bounded memory. Calls that are in flight together divide each instant among them.
class Tally {
 public:
  // The name of the folders and programs that had no room of their own.
  static constexpr const char* kOthers = "";

  bool is_running() const { return since_ns_ >= 0; }
  bool IsStoreBusy() const;

  void Resume(int64_t now_ns);
  // The calls in flight are counted as far as they have come.
  void Pause(int64_t now_ns);

  void Begin(pid_t tid, Account account, int64_t now_ns);
  // `account` may differ from the one at the start. `count` is 0 for a call that will be repeated, or is no real call.
  void End(pid_t tid, const Account& account, int64_t now_ns, Latency latency, int count);
  // Ends a call that will not return, if the thread is in one.
  void Abort(pid_t tid, int64_t now_ns, int count);

  Value ToValue() const;

 private:
  struct Sum {
    int64_t count = 0;
    double share_ns = 0;
    // The part of `share_ns` in calls that slept.
    double waiting_ns = 0;
    double latency_ns = 0;

    void Add(const Sum& other);
    Value::Object ToObject() const;
  };

  // For one mount: the time that a call has earned if it was in flight from the start.
  struct Clock {
    int in_flight = 0;
    int64_t at_ns = 0;
    double share_ns = 0;
    // The part of `share_ns` with no other call in flight.
    double alone_ns = 0;

    void Advance(int64_t now_ns);
  };

  struct Pending {
    Account account;
    Clock began;
  };

  using Cells = std::map<std::pair<std::string, Kind>, Sum>;

  void Book(const Account& account, const Sum& sum);
  void MergeQuickestFolders();

  int64_t since_ns_ = -1;
  int64_t wall_ns_ = 0;
  std::map<std::string, Clock> clocks_;
  std::unordered_map<pid_t, Pending> pending_;
  std::unordered_map<std::string, Cells> folders_;
  std::set<std::string> programs_;
  std::map<std::string, Sum> mounts_;
};

}  // namespace archil_bench::trace

#endif  // ARCHIL_BENCH_TRACE_TALLY_H_
