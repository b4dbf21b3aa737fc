#ifndef ARCHIL_BENCH_TRACE_DECODER_H_
#define ARCHIL_BENCH_TRACE_DECODER_H_

#include <optional>

#include "trace/task.h"

namespace archil_bench::trace {

// The tracer may not read the memory or the descriptors of this process.
struct Unreadable {};

// Reads a call's arguments: its kind, and the path of its file, which is in `spelling` or else in `place`. Null if the
// call uses no file. Throws Unreadable.
std::optional<OpenCall> Decode(const Tracee& tracee, const Syscall& syscall, const Registers& registers);

// The path of an open file or, for AT_FDCWD, of the working directory. Null for a pipe, a socket and the like.
std::optional<std::string> PathOfDescriptor(pid_t tid, int fd);

}  // namespace archil_bench::trace

#endif  // ARCHIL_BENCH_TRACE_DECODER_H_
