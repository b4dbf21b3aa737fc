// Tries an operation on a new file and checks its effect, because some stores report success and do nothing.
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "io/file.h"
#include "io/lock.h"
#include "io/mapping.h"
#include "loops/loop.h"
#include "os/child.h"

namespace archil_bench {
namespace {

constexpr std::string_view kText = "written by archil-bench";
// An exit code that is not an errno.
constexpr int kCrashed = 255;

struct CheckResult {
  // Empty if this system has no such call.
  std::optional<bool> works;
  const char* detail;
};

using Check = CheckResult (*)(Worker& worker, File& file, const Value& job);

CheckResult Expect(bool works, const char* otherwise) { return {works, works ? "" : otherwise}; }

// Returns 0, the errno of `function`, or kCrashed. The process has other threads, so `function` may make
// only async-signal-safe calls.
template <typename Function>
int InChild(Worker& worker, Call call, const Function& function) {
  const int64_t result = worker.Try(call, [&]() -> int64_t {
    const pid_t child = fork();
    if (child != 0) return child < 0 ? -errno : WaitFor(child);
    // Node's handlers would tell the parent's event loop of a signal that was meant for this process.
    sigset_t blocked;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGSEGV);
    sigprocmask(SIG_SETMASK, &blocked, nullptr);
    struct sigaction exit_action {};
    exit_action.sa_handler = [](int) { _exit(kCrashed); };
    sigaction(SIGBUS, &exit_action, nullptr);
    sigaction(SIGSEGV, &exit_action, nullptr);
    _exit(static_cast<int>(-function()));
  });
  if (result < 0) throw Fault{Fault::Kind::kSystem, static_cast<int>(-result), "fork", "", "could not run the check"};
  int status = static_cast<int>(result);
  return WIFEXITED(status) ? WEXITSTATUS(status) : kCrashed;
}

CheckResult CheckFlock(Worker& worker, File& file, const Value& /*job*/) {
  worker.Must(Call::kFlock, [&] { return TryFlock(file.fd()); });
  File second(worker, worker.Path(), O_RDWR);
  const int64_t result = worker.Try(Call::kFlock, [&] { return TryFlock(second.fd()); });
  if (result < 0 && !IsLockConflict(result)) worker.Fail(Call::kFlock, result);
  // A failed close of `second` is ignored: a store that allows one writer per file refuses it, with or without locks.
  return Expect(result < 0, "a second exclusive lock was granted");
}

// These locks belong to a process, so only another process can be refused.
CheckResult CheckFcntlLock(Worker& worker, File& file, const Value& /*job*/) {
  const auto lock = [&] { return TryFcntlLock(file.fd()); };
  worker.Must(Call::kFcntl, lock);
  const int error = InChild(worker, Call::kFcntl, lock);
  if (error == kCrashed) return {false, "the second process was killed while it asked for the lock"};
  if (error != 0 && !IsLockConflict(-error)) worker.Fail(Call::kFcntl, -error);
  return Expect(error != 0, "a second process was granted the same exclusive lock");
}

CheckResult CheckMmap(Worker& worker, File& file, const Value& /*job*/) {
  std::array<uint8_t, 4096> page{};
  file.WriteAll(page.data(), page.size());
  {
    const Mapping mapping(worker, file.fd(), PROT_READ | PROT_WRITE, 0, page.size());
    if (mapping.result() < 0) worker.Fail(Call::kMmap, mapping.result());
    // A store that cannot supply the page causes SIGBUS.
    const int error = InChild(worker, Call::kMsync, [&] {
      std::memcpy(mapping.address(), kText.data(), kText.size());
      return os::OrErrno(msync(mapping.address(), page.size(), MS_SYNC));
    });
    if (error == kCrashed) return {false, "writing to the mapping killed the process with a signal"};
    if (error != 0) worker.Fail(Call::kMsync, -error);
  }
  size_t filled = 0;
  while (filled < kText.size()) {
    const int64_t moved = worker.Must(Call::kRead, [&] {
      return os::OrErrno(pread(file.fd(), &page[filled], page.size() - filled, static_cast<off_t>(filled)));
    });
    if (moved == 0) break;
    filled += moved;
  }
  return Expect(std::memcmp(page.data(), kText.data(), kText.size()) == 0,
                "what was written to the mapping is not in the file");
}

CheckResult CheckFallocate(Worker& worker, File& file, const Value& /*job*/) {
  constexpr off_t kSize = 65536;
  worker.Must(Call::kFallocate, [&] { return os::Allocate(file.fd(), kSize); });
  return Expect(file.Stat().st_size == kSize, "the file did not grow");
}

CheckResult CheckXattr(Worker& worker, File& file, const Value& /*job*/) {
  constexpr const char* kName = "user.archil-bench";
  worker.Must(Call::kSetXattr, [&] { return os::SetAttribute(file.fd(), kName, kText.data(), kText.size()); });
  std::array<char, 256> value{};
  const int64_t size =
      worker.Must(Call::kGetXattr, [&] { return os::GetAttribute(file.fd(), kName, value.data(), value.size()); });
  return Expect(std::string_view(value.data(), size) == kText, "the attribute came back changed");
}

// A store may call a hole data. If it calls data a hole, cp copies zeros in its place.
CheckResult CheckSeekData(Worker& worker, File& file, const Value& /*job*/) {
  constexpr off_t kSize = 65536;
  const std::vector<uint8_t> data(kSize, 'x');
  file.WriteAll(data.data(), data.size());
  const auto seek = [&](off_t from, int whence) {
    const int64_t result = worker.Try(Call::kLseek, [&] { return os::OrErrno(lseek(file.fd(), from, whence)); });
    // ENXIO says that there is no more data.
    if (result < 0 && result != -ENXIO) worker.Fail(Call::kLseek, result);
    return result;
  };
  const auto is_all_data = [&] {
    return seek(0, SEEK_DATA) == 0 && seek(kSize - 1, SEEK_DATA) == kSize - 1 && seek(0, SEEK_HOLE) >= kSize;
  };
  if (!is_all_data()) return {false, "data that was just written was reported as a hole"};
  file.Sync();
  return Expect(is_all_data(), "data that was fsynced was reported as a hole");
}

CheckResult CheckCopyRange(Worker& worker, File& file, const Value& job) {
  if (!os::kHasCopyRange) return {std::nullopt, "this system has no copy_file_range"};
  File source(worker, job["source"].AsString(), O_RDONLY, false, File::Opening::kOnceReleased);
  for (int64_t left = source.Stat().st_size; left > 0;) {
    const int64_t moved = worker.Must(Call::kCopyRange, [&] { return os::CopyRange(source.fd(), file.fd(), left); });
    if (moved == 0) return {false, "the copy ended before the end of the file"};
    left -= moved;
  }
  return {true, ""};
}

Check FindCheck(const std::string& operation) {
  if (operation == "flock") return CheckFlock;
  if (operation == "fcntl_lock") return CheckFcntlLock;
  if (operation == "mmap") return CheckMmap;
  if (operation == "fallocate") return CheckFallocate;
  if (operation == "xattr") return CheckXattr;
  if (operation == "seek_data") return CheckSeekData;
  if (operation == "copy_range") return CheckCopyRange;
  throw std::invalid_argument("unknown operation " + operation);
}

Value Run(Worker& worker, const Value& job) {
  const Check check = FindCheck(job["operation"].AsString());
  worker.watch().Restart();
  File file(worker, worker.Path(), O_CREAT | O_EXCL | O_RDWR);
  const CheckResult result = check(worker, file, job);
  file.Close();
  return Value::Object{{"works", result.works ? Value(*result.works) : Value()}, {"detail", result.detail}};
}

const Loop kLoop("check", Run);

}  // namespace
}  // namespace archil_bench
