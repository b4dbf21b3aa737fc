// The only file that knows Node. It converts between JavaScript values and Value, and lists no loop.
// lib/directory/engine/ checks the arguments and names the errnos.
#include <napi.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "data/stream.h"
#include "data/value.h"
#include "loops/loop.h"
#include "os/child.h"
#include "os/clock.h"
#include "os/system.h"
#include "threads/job.h"

#if defined(__linux__)
#include "trace/tracer.h"
#endif

namespace archil_bench {
namespace {

// Raise it, here and in lib/directory/engine/native.ts, when these exports or an existing loop's values change.
constexpr int kAbi = 11;

// Makes a deep copy, so that no other thread touches JavaScript's memory.
Value FromJs(const Napi::Value& value) {
  if (value.IsNull()) return {};
  if (value.IsBoolean()) return value.As<Napi::Boolean>().Value();
  if (value.IsNumber()) return value.As<Napi::Number>().DoubleValue();
  if (value.IsString()) return value.As<Napi::String>().Utf8Value();
  if (value.IsTypedArray()) {
    const auto bytes = value.As<Napi::Uint8Array>();
    return Value::Bytes(bytes.Data(), bytes.Data() + bytes.ByteLength());
  }
  if (value.IsArray()) {
    const auto array = value.As<Napi::Array>();
    Value::Array items;
    for (uint32_t i = 0; i < array.Length(); ++i) items.push_back(FromJs(array.Get(i)));
    return items;
  }
  const auto object = value.As<Napi::Object>();
  const Napi::Array names = object.GetPropertyNames();
  Value::Object members;
  for (uint32_t i = 0; i < names.Length(); ++i) {
    const Napi::Value name = names.Get(i);
    members.emplace_back(name.ToString().Utf8Value(), FromJs(object.Get(name)));
  }
  return members;
}

struct ToJs {
  Napi::Env env;

  Napi::Value operator()(std::monostate /*null*/) const { return env.Null(); }
  Napi::Value operator()(bool flag) const { return Napi::Boolean::New(env, flag); }
  Napi::Value operator()(double number) const { return Napi::Number::New(env, number); }
  Napi::Value operator()(const std::string& text) const { return Napi::String::New(env, text); }

  Napi::Value operator()(const Value::Bytes& bytes) const {
    return Napi::Buffer<uint8_t>::Copy(env, bytes.data(), bytes.size());
  }

  Napi::Value operator()(const Value::Array& items) const {
    Napi::Array array = Napi::Array::New(env, items.size());
    for (uint32_t i = 0; i < items.size(); ++i) array.Set(i, items[i].Visit(*this));
    return array;
  }

  Napi::Value operator()(const Value::Object& members) const {
    Napi::Object object = Napi::Object::New(env);
    for (const auto& [name, member] : members) object.Set(name, member.Visit(*this));
    return object;
  }
};

Value Describe(const Fault& fault) {
  return Value::Object{
      {"kind", NameOf(fault.kind)}, {"errno", fault.error},   {"syscall", fault.syscall},
      {"path", fault.path},         {"detail", fault.detail},
  };
}

Value Describe(const Job::PendingCall& call) {
  return Value::Object{{"syscall", NameOf(call.call)}, {"path", call.path}, {"ns", call.ns}};
}

Napi::Value Poll(Napi::Env env, Job& job) {
  Job::Status status = job.Poll();
  const Value::Object fields = {
      {"done", status.done},
      {"call", status.call ? Describe(*status.call) : Value()},
      {"ended", status.ended},
      {"fault", status.fault ? Describe(*status.fault) : Value()},
      {"outputs", std::move(status.outputs)},
  };
  auto object = ToJs{env}(fields).As<Napi::Object>();
  Napi::Float64Array samples = Napi::Float64Array::New(env, status.samples.size());
  std::copy(status.samples.begin(), status.samples.end(), samples.Data());
  object.Set("samples", samples);
  return object;
}

// JavaScript's reference to a job. It cancels the job when it is collected or its thread is terminated, because
// nothing can read the result after that.
class Handle {
 public:
  explicit Handle(std::shared_ptr<Job> job) : job_(std::move(job)) {}
  ~Handle() { job_->Cancel(); }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;

  Job& job() const { return *job_; }

 private:
  std::shared_ptr<Job> job_;
};

// Calls a JavaScript function when a job has ended, so that the end is noticed before the next poll. It does not keep
// the process alive. The job's thread may outlive the JavaScript thread, after which this does nothing.
class EndNotifier {
 public:
  static std::function<void()> Create(const Napi::Function& callback) {
    auto self = std::make_shared<EndNotifier>();
    const auto finalize = [self](Napi::Env /*env*/) {
      const std::lock_guard lock(self->mutex_);
      self->open_ = false;
    };
    self->function_ = Napi::ThreadSafeFunction::New(callback.Env(), callback, "archil-bench job", 0, 1, finalize);
    self->function_.Unref(callback.Env());
    return [self] {
      const std::lock_guard lock(self->mutex_);
      if (self->open_ && self->function_.NonBlockingCall() == napi_ok) self->function_.Release();
    };
  }

 private:
  std::mutex mutex_;
  bool open_ = true;
  Napi::ThreadSafeFunction function_;
};

// start(name, paths, parameters, onEnd)
Napi::Value Start(const Napi::CallbackInfo& info) {
  const LoopFunction loop = Loop::Find(FromJs(info[0]).AsString());
  const Value path_values = FromJs(info[1]);
  std::vector<std::string> paths;
  for (const Value& path : path_values.AsArray()) paths.push_back(path.AsString());
  Value parameters = FromJs(info[2]);
  const auto handle =
      std::make_shared<Handle>(Job::Start(loop, paths, std::move(parameters), std::make_shared<os::System>(),
                                          EndNotifier::Create(info[3].As<Napi::Function>())));

  const auto poll = [handle](const Napi::CallbackInfo& call) { return Poll(call.Env(), handle->job()); };
  const auto cancel = [handle](const Napi::CallbackInfo& /*call*/) { handle->job().Cancel(); };
  Napi::Object task = Napi::Object::New(info.Env());
  task.Set("poll", Napi::Function::New(info.Env(), poll));
  task.Set("cancel", Napi::Function::New(info.Env(), cancel));
  return task;
}

#if defined(__linux__)
// trace(parameters, onStart, onExit, onEnd) returns the function that reports.
Napi::Value Trace(const Napi::CallbackInfo& info) {
  const auto notifier = [&](size_t at) { return EndNotifier::Create(info[at].As<Napi::Function>()); };
  const auto on_start = notifier(1);
  const auto on_exit = notifier(2);
  const auto on_end = notifier(3);
  const auto tracer = trace::Tracer::Start(FromJs(info[0]), {on_start, on_exit, on_end});
  const auto report = [tracer](const Napi::CallbackInfo& call) { return tracer->Report().Visit(ToJs{call.Env()}); };
  return Napi::Function::New(info.Env(), report);
}
#endif

// fill(seed, index, target)
Napi::Value Fill(const Napi::CallbackInfo& info) {
  auto target = info[2].As<Napi::Uint8Array>();
  FillChunk(ToSeed(FromJs(info[0])), FromJs(info[1]).AsInteger(), target.Data(), target.ByteLength());
  return info.Env().Undefined();
}

Napi::Value ClockCost(const Napi::CallbackInfo& info) { return Napi::Number::New(info.Env(), ClockCostNs()); }

Napi::Value PlainFsyncs(const Napi::CallbackInfo& info) {
  return Napi::Number::New(info.Env(), static_cast<double>(os::PlainFsyncs()));
}

// adoptOrphans(on)
void Adopt(const Napi::CallbackInfo& info) { AdoptOrphans(info[0].ToBoolean()); }

// reap(pid)
void Reap(const Napi::CallbackInfo& info) {
  const pid_t orphan = info[0].ToNumber().Int32Value();
  if (orphan > 0) waitpid(orphan, nullptr, WNOHANG);
}

// node-addon-api catches only Napi::Error. Any other exception would end the process.
template <Napi::Value (*Function)(const Napi::CallbackInfo&)>
Napi::Value WithTypeErrors(const Napi::CallbackInfo& info) {
  try {
    return Function(info);
  } catch (const std::invalid_argument& error) {
    throw Napi::TypeError::New(info.Env(), error.what());
  }
}

Napi::Object Init(Napi::Env env, Napi::Object exports) {
  exports.Set("abi", kAbi);
  exports.Set("generator", BestGenerator().name);
  exports.Set("start", Napi::Function::New<WithTypeErrors<Start>>(env));
  exports.Set("fill", Napi::Function::New<WithTypeErrors<Fill>>(env));
  exports.Set("clockCostNs", Napi::Function::New<ClockCost>(env));
  exports.Set("plainFsyncs", Napi::Function::New<PlainFsyncs>(env));
  exports.Set("adoptOrphans", Napi::Function::New<Adopt>(env));
  exports.Set("reap", Napi::Function::New<Reap>(env));
#if defined(__linux__)
  exports.Set("trace", Napi::Function::New<WithTypeErrors<Trace>>(env));
#endif
  return exports;
}

NODE_API_MODULE(archil_bench, Init)

}  // namespace
}  // namespace archil_bench
