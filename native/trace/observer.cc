#include "trace/observer.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "os/system.h"
#include "trace/decoder.h"

namespace archil_bench::trace {
namespace {

// ERESTARTSYS to ERESTART_RESTARTBLOCK: a signal interrupted the call, and the kernel may repeat it.
bool IsRestart(int64_t result) { return result <= -512 && result >= -516; }

// A lock that takes this long was probably held by another process.
constexpr int64_t kHeldLockNs = 50'000'000;

std::set<std::string> SetOf(const Value& list) {
  std::set<std::string> items;
  for (const Value& item : list.AsArray()) items.insert(item.AsString());
  return items;
}

std::string NameOf(const std::string& path) { return path.substr(path.rfind('/') + 1); }

std::string ExecutableOf(pid_t tid) { return NameOf(ReadLink(ProcPath(tid, "exe")).value_or("")); }

bool Opens(const OpenCall& call) { return call.syscall->role == Role::kOpen || call.syscall->role == Role::kOpenHow; }

// Node sets up an io_uring for epoll, which never touches a file. Its ring for files has IORING_SETUP_SQPOLL.
bool IsRingForEpoll(const Tracee& tracee, const Registers& registers) {
  constexpr uint64_t kSubmissionPolling = 2;
  const auto flags = tracee.ReadWord(registers.arguments[1] + 2 * sizeof(uint32_t));
  return ExecutableOf(tracee.tid()).rfind("node", 0) == 0 && flags && (*flags & kSubmissionPolling) == 0;
}

// Such a call waits for another process, wherever the file's name is kept. 9p would ask its server for the type.
bool IsOnPipeOrDevice(pid_t tid, const OpenCall& call, int64_t result) {
  const bool moves_data = call.kind == Kind::kRead || call.kind == Kind::kWrite;
  if (!(Opens(call) ? result >= 0 : moves_data) || call.place.mount->type == "9p") return false;
  const mode_t mode = CachedMode(FdPath(tid, Opens(call) ? static_cast<int>(result) : call.fd));
  return S_ISFIFO(mode) || S_ISCHR(mode);
}

// Starting a program opens dozens of these, and the start of the shell's own helpers may fall inside a trace or before
// it.
bool IsSystemFile(const std::string& path) {
  const auto folders = {"/usr/bin", "/usr/lib", "/usr/lib64", "/usr/share", "/bin", "/lib", "/lib64", "/etc"};
  return std::any_of(folders.begin(), folders.end(), [&](const char* folder) { return IsUnder(folder, path); });
}

// The call may have waited for either end.
bool MovesThroughPipe(pid_t tid, const OpenCall& call) {
  const mode_t mode = call.other_fd < 0 ? 0 : CachedMode(FdPath(tid, call.other_fd));
  return S_ISFIFO(mode) || S_ISSOCK(mode);
}

}  // namespace

Observer::Observer(const Value& parameters, pid_t command, const Calibration& calibration, Observations& observations)
    : command_(command),
      calibration_(calibration),
      observations_(observations),
      folder_(parameters["folder"].AsString()),
      marker_(parameters["marker"].AsString()),
      ignored_name_(parameters["ignoredName"].AsString()),
      own_folders_(SetOf(parameters["ownFolders"])),
      suffixes_(SetOf(parameters["suffixes"])),
      types_({SetOf(parameters["localTypes"]), SetOf(parameters["memoryTypes"])}) {}

void Observer::OnEntry(Task& task, const Registers& registers) {
  const Syscall* syscall = FindSyscall(registers.number);
  if (syscall == nullptr) return;
  if (syscall->role == Role::kExec && !scope_ && marker_.empty()) StartIn(task, folder_);
  try {
    switch (syscall->role) {
      case Role::kChangesView:
        task.call.emplace().syscall = syscall;
        return;
      case Role::kPtrace:
        return NoteUnseen("ptrace", task);
      case Role::kAsynchronous:
        if (!IsRingForEpoll(task.tracee, registers)) NoteUnseen("asynchronous", task);
        return;
      case Role::kExit:
        return BeginLastCloses(task);
      default:
        return Observe(task, *syscall, registers);
    }
  } catch (const Unreadable&) {
    NoteUnseen("unreadable", task);
  }
}

void Observer::Observe(Task& task, const Syscall& syscall, const Registers& registers) {
  const bool may_mark = !marker_.empty() && task.process->pid == command_;
  if (!is_counting_ && !(may_mark && syscall.kind == Kind::kStat)) return;
  std::optional<OpenCall> call = Decode(task.tracee, syscall, registers);
  if (may_mark && call && call->spelling && FollowMarker(task, call->spelling->text)) return;
  if (!is_counting_ || !scope_) return;
  if (call) Locate(task, *call);
  if (syscall.role == Role::kTransfer && !(call && scope_->Contains(call->place))) {
    auto source = Decode(task.tracee, {syscall.number, Kind::kRead, {syscall.extra}}, registers);
    if (source) Locate(task, *source);
    if (source && (!call || scope_->Contains(source->place))) {
      call = std::move(source);
      call->syscall = &syscall;
    }
  }
  if (!call) return;
  if (syscall.role == Role::kTransfer) {
    const int8_t other = call->kind == Kind::kRead ? syscall.operand.fd : syscall.extra;
    call->other_fd = static_cast<int>(registers.arguments[other]);
  }

  const Mount::Class where = call->place.mount->where;
  if (where == Mount::Class::kKernel || (may_mark && NameOf(call->place.path).rfind(ignored_name_, 0) == 0)) return;
  if (call->kind == Kind::kRename || call->kind == Kind::kLink) call->resolver->Forget();
  const bool is_timed = where != Mount::Class::kMemory || scope_->Contains(call->place);
  Account account = AccountOf(task, *call, Scope::Outcome::kUnknown);
  if (is_timed) call->entry.scheduling = task.tracee.scheduling();
  const std::lock_guard lock(observations_.mutex);
  is_counting_ = !observations_.is_final;
  observations_.file_calls += is_counting_ && !IsSystemFile(call->place.path) ? 1 : 0;
  if (!is_timed || !is_counting_) return;
  call->entry.ns = os::NowNs();
  observations_.tally.Begin(task.tracee.tid(), std::move(account), call->entry.ns);
  task.call = std::move(call);
}

void Observer::OnExit(Task& task, int64_t result, int64_t now_ns) {
  if (!task.call) return;
  OpenCall call = std::move(*task.call);
  task.call.reset();
  if (call.syscall->role == Role::kChangesView) {
    ++view_changes_;
    return resolvers_.clear();
  }
  if (!scope_) return;
  const pid_t tid = task.tracee.tid();
  Latency latency = calibration_.LatencyOf(call.entry, {now_ns, task.tracee.scheduling()});
  LocateAgain(task, call, result);
  const bool is_lookup = call.kind == Kind::kStat || call.kind == Kind::kOpen || call.kind == Kind::kCreate;
  if (is_lookup && result == -ENOENT) call.kind = Kind::kMissing;
  if (latency.slept && IsOnPipeOrDevice(tid, call, result)) latency = {0, false};
  const bool is_on_store = scope_->Contains(call.place);
  if (latency.slept && MovesThroughPipe(tid, call)) {
    latency = {0, false};
    if (is_on_store) NoteUnseen("pipe-copy", task);
  }
  if (call.awaits_holder && latency.ns > kHeldLockNs) {
    latency.slept = false;
    if (is_on_store) NoteUnseen("held-lock", task);
  }
  const bool maps = call.syscall->role == Role::kMap || call.syscall->role == Role::kExec;
  if (maps && result >= 0 && is_on_store) SetMapsStore(*task.process, true);

  const Account account = AccountOf(task, call, result >= 0 ? Scope::Outcome::kSucceeded : Scope::Outcome::kFailed);
  const std::lock_guard lock(observations_.mutex);
  const size_t dot = call.place.path.rfind('.');
  if (is_on_store && dot != std::string::npos && suffixes_.count(call.place.path.substr(dot)) > 0) {
    observations_.suffix_ns += latency.ns;
  }
  observations_.tally.End(tid, account, now_ns, latency, IsRestart(result) ? 0 : 1);
}

void Observer::OnExec(Task& task) {
  const pid_t tid = task.tracee.tid();
  std::string& program = task.process->program;
  program = ReadFile(ProcPath(tid, "comm"));
  if (!program.empty()) program.pop_back();
  SetMapsStore(*task.process, false);
  if (!task.tracee.ReadRegisters()) NoteUnseen("32-bit", task);
  if (geteuid() != 0 && (CachedMode(ProcPath(tid, "exe")) & (S_ISUID | S_ISGID)) != 0) NoteUnseen("setuid", task);
  const std::string executable = ExecutableOf(tid);
  const std::lock_guard lock(observations_.mutex);
  observations_.NoteExecutable(program, executable);
}

void Observer::OnNewProcess(const Process& process) {
  const std::lock_guard lock(observations_.mutex);
  if (process.maps_store) observations_.mappers.insert(process.pid);
}

void Observer::OnEnd(const Task& task, int64_t now_ns) {
  const std::lock_guard lock(observations_.mutex);
  observations_.tally.Abort(task.tracee.tid(), now_ns, task.call ? 1 : 0);
  observations_.mappers.erase(task.tracee.tid());
}

bool Observer::FollowMarker(const Task& task, const std::string& path) {
  if (path.rfind(marker_, 0) != 0) return false;
  const std::string word = path.substr(marker_.size());
  if (word.rfind("start/", 0) == 0) {
    StartIn(task, word.substr(word.find('/')));
    return true;
  }
  const std::lock_guard lock(observations_.mutex);
  is_counting_ = word == "resume" && scope_;
  if (is_counting_) {
    observations_.tally.Resume(os::NowNs());
  } else {
    observations_.tally.Pause(os::NowNs());
  }
  return true;
}

void Observer::StartIn(const Task& task, const std::string& folder) {
  scope_.emplace(ResolverOf(task)->view(), folder, own_folders_);
  is_counting_ = true;
  const std::lock_guard lock(observations_.mutex);
  observations_.folder = folder;
  observations_.is_one_folder = scope_->is_one_folder();
  observations_.stops = observations_.file_calls = observations_.fault_ns = observations_.suffix_ns = 0;
  observations_.tally = Tally();
  observations_.tally.Resume(os::NowNs());
}

// A look at the store before the call would do part of the call's work.
void Observer::Locate(const Task& task, OpenCall& call) {
  call.resolver = ResolverOf(task);
  call.place = call.spelling ? call.resolver->Resolve(task.tracee.tid(), *call.spelling, scope_ ? &*scope_ : nullptr)
                             : call.resolver->view().PlaceOf(std::move(call.place.path));
}

// Follows the symlinks on the store, where that costs nothing.
void Observer::LocateAgain(const Task& task, OpenCall& call, int64_t result) {
  if (!call.spelling || !scope_) return;
  const bool is_remote = call.place.mount->where == Mount::Class::kRemote;
  const auto opened = Opens(call) && result >= 0 ? ReadLink(FdPath(task.tracee.tid(), result)) : std::nullopt;
  if (opened && opened->front() == '/') {
    Place real = call.resolver->view().PlaceOf(WithoutRootSlash(*opened));
    if (!is_remote || real.mount->where == Mount::Class::kRemote) call.place = std::move(real);
  } else if (!is_remote && scope_->Contains(call.place)) {
    call.place = call.resolver->Resolve(task.tracee.tid(), *call.spelling, nullptr);
  }
  if (call.kind == Kind::kRename || call.kind == Kind::kLink) call.resolver->Forget();
}

// A remote store may write a file back when it is closed, also by the end of its process.
void Observer::BeginLastCloses(const Task& task) {
  if (!is_counting_ || !scope_) return;
  const pid_t tid = task.tracee.tid();
  for (const int fd : ListNumbers(ProcPath(tid, "fd"))) {
    OpenCall call;
    call.kind = Kind::kClose;
    call.place.path = PathOfDescriptor(tid, fd).value_or("");
    Locate(task, call);
    if (call.place.mount->where != Mount::Class::kRemote || !scope_->Contains(call.place)) continue;
    // The link's own mode tells how the file is open.
    struct stat link {};
    if (lstat(FdPath(tid, fd).c_str(), &link) != 0 || (link.st_mode & S_IWUSR) == 0) continue;
    Account account = AccountOf(task, call, Scope::Outcome::kSucceeded);
    const std::lock_guard lock(observations_.mutex);
    return observations_.tally.Begin(tid, std::move(account), os::NowNs());
  }
}

Account Observer::AccountOf(const Task& task, const OpenCall& call, Scope::Outcome outcome) {
  const Mount& mount = *call.place.mount;
  if (!scope_ || !scope_->Contains(call.place)) return {mount.point.empty() ? "/" : mount.point, "", ""};
  return {"", scope_->FolderOf(call.resolver->view(), call.place, call.is_folder, outcome), task.process->program,
          call.kind};
}

const std::shared_ptr<Resolver>& Observer::ResolverOf(const Task& task) {
  Process& process = *task.process;
  if (process.resolver && process.view_changes == view_changes_) return process.resolver;
  std::shared_ptr<Resolver>& resolver = resolvers_[View::KeyOf(task.tracee.tid())];
  if (!resolver) resolver = std::make_shared<Resolver>(View::Of(task.tracee.tid(), types_));
  process.view_changes = view_changes_;
  return process.resolver = resolver;
}

void Observer::NoteUnseen(const char* code, const Task& task) {
  const std::lock_guard lock(observations_.mutex);
  observations_.NoteUnseen(code, task.process->program);
}

void Observer::SetMapsStore(Process& process, bool maps_store) {
  process.maps_store = maps_store;
  const std::lock_guard lock(observations_.mutex);
  if (maps_store) {
    observations_.mappers.insert(process.pid);
    observations_.NoteUnseen("mapped", process.program);
  } else {
    observations_.mappers.erase(process.pid);
  }
}

}  // namespace archil_bench::trace
