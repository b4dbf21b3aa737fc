#include "trace/launch.h"

#include <fcntl.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "os/child.h"
#include "os/system.h"
#include "trace/tracee.h"

extern char** environ;

namespace archil_bench::trace {
namespace {

constexpr int kNotStarted = 127;

struct Pipe {
  explicit Pipe(int flags = 0) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC | flags) != 0) throw Refusal{"fork", errno};
    reader = Descriptor(ends[0]);
    writer = Descriptor(ends[1]);
  }

  Descriptor reader;
  Descriptor writer;
};

// Node ignores SIGPIPE, and its handlers must not run in the new process.
void ResetSignals() {
  for (int number = 1; number < NSIG; ++number) signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

std::vector<char*> Pointers(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// What a process writes if it cannot become the program.
struct StartError {
  bool is_exec;
  int error;
};

}  // namespace

pid_t ForkTraced(const Filter* filter, const std::function<void()>& run) {
  Pipe go;
  const pid_t pid = fork();
  if (pid < 0) throw Refusal{"fork", errno};
  if (pid == 0) {
    ResetSignals();
    go.writer = Descriptor();
    char byte = 0;
    // Without a tracer, each call that the filter stops would fail.
    if (read(go.reader.get(), &byte, 1) == 1 && (filter == nullptr || filter->Install())) {
      kill(getpid(), SIGURG);
      run();
    }
    _exit(kNotStarted);
  }
  const int error = Tracee::Seize(pid);
  if (error == 0 && write(go.writer.get(), "", 1) == 1) return pid;
  kill(pid, SIGKILL);
  WaitFor(pid);
  throw Refusal{"ptrace", error};
}

Launch::Launch(const Program& program, const Filter* filter) {
  Pipe errors(O_NONBLOCK);
  std::vector<char*> arguments = Pointers(program.arguments);
  std::vector<char*> environment = Pointers(program.environment);
  pid_ = ForkTraced(filter, [&] {
    if (program.new_session) setsid();
    int next = 0;
    for (const int fd : program.descriptors) {
      dup2(fd, next);
      fcntl(next++, F_SETFD, 0);
    }
    // Node makes a pipe non-blocking when it first uses it, and then a program that prints much fails with EAGAIN.
    for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) os::SetStatusFlag(fd, O_NONBLOCK, false);
    const bool entered = chdir(program.folder.c_str()) == 0;
    environ = environment.data();
    if (entered) execvp(arguments[0], arguments.data());
    const StartError failure = {entered, errno};
    [[maybe_unused]] const ssize_t written = write(errors.writer.get(), &failure, sizeof(failure));
  });
  errors_ = std::move(errors.reader);
}

void Launch::RequireStarted() const {
  StartError failure{};
  if (read(errors_.get(), &failure, sizeof(failure)) > 0) {
    throw Refusal{failure.is_exec ? "exec" : "chdir", failure.error};
  }
}

}  // namespace archil_bench::trace
