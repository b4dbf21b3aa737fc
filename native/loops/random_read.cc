// Reads blocks of the worker's file in a random order, and checks each one.
#include <unistd.h>

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <string>

#include "data/block.h"
#include "data/buffer.h"
#include "data/permutation.h"
#include "io/file.h"
#include "io/read_queue.h"
#include "loops/loop.h"
#include "loops/random.h"

namespace archil_bench {
namespace {

// Checking a block up to this size takes about as long as reading the clock to leave the check out of the next latency.
constexpr size_t kQuickCheckBytes = 4096;

// The blocks that one worker reads. Where `sharers` workers read one file, each has its own part of the blocks.
class Blocks {
 public:
  Blocks(Worker& worker, const Value& job)
      : worker_(worker),
        seed_(SeedOf(worker, job)),
        block_bytes_(job["blockBytes"].AsInteger()),
        // A buffered read fetches whole pages, so no two of the blocks that are read may share a page.
        stride_(job["direct"].AsBool() ? block_bytes_ : std::lcm<uint64_t>(block_bytes_, sysconf(_SC_PAGESIZE))),
        sharers_(job["sharers"].AsInteger()),
        part_(worker.index() % sharers_),
        count_(CountOf(job["blocks"].AsInteger())),
        order_(OrderOf(job), count_) {}

  uint64_t count() const { return count_; }
  uint64_t NextOffset() { return (order_.Next() * sharers_ + part_) * stride_; }

  void Check(uint64_t offset, const uint8_t* data, size_t size) const {
    if (size == block_bytes_ && IsBlock(seed_, offset, data, size)) return;
    worker_.Fail(Fault::Kind::kDataMismatch, Call::kRead, 0, std::to_string(offset));
  }

 private:
  uint64_t CountOf(uint64_t blocks) const {
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): neither the block size nor the page size is 0.
    const uint64_t places = (blocks - 1) * block_bytes_ / stride_ + 1;
    if (places <= part_) throw std::invalid_argument("the file has fewer blocks than readers");
    return (places - part_ - 1) / sharers_ + 1;
  }

  // With one order, the sharers would read neighbouring blocks at the same time.
  Seed OrderOf(const Value& job) const {
    Seed order = ToSeed(job["order"]);
    for (size_t at = 0; at < order.size(); at += sizeof(uint64_t)) order[at] += part_;
    return order;
  }

  Worker& worker_;
  const Seed seed_;
  const uint64_t block_bytes_;
  const uint64_t stride_;
  const uint64_t sharers_;
  const uint64_t part_;
  const uint64_t count_;
  Permutation order_;
};

Value::Object ReadOneAtATime(Worker& worker, const Value& job, File& file, Blocks& blocks, uint64_t limit) {
  const Buffer buffer(job["blockBytes"].AsInteger());
  Stopwatch& watch = worker.watch();
  return RepeatOperation(worker, job, limit, [&] {
    const uint64_t offset = blocks.NextOffset();
    const int64_t start_ns = watch.last_ns();
    const size_t moved = file.ReadAt(buffer.data(), buffer.size(), offset);
    const int64_t ns = watch.last_ns() - start_ns;
    blocks.Check(offset, buffer.data(), moved);
    if (buffer.size() > kQuickCheckBytes) watch.Lap();
    return ns;
  });
}

// As RepeatOperation(). A read counts if it was submitted after the ramp, and the run ends with the last of those.
Value::Object ReadInFlight(Worker& worker, const Value& job, File& file, Blocks& blocks, uint64_t limit) {
  const int64_t ramp_ns = job["rampNs"].AsInteger();
  const int64_t duration_ns = job["durationNs"].AsInteger();
  ReadQueue queue(worker, file, job["depth"].AsInteger(), job["blockBytes"].AsInteger());
  Histogram latencies;
  Stopwatch& watch = worker.watch();
  const int64_t origin_ns = worker.WaitForStart();

  watch.Restart();
  int64_t start_ns = INT64_MAX;
  uint64_t added = 0;
  uint64_t count = 0;
  while (true) {
    const int64_t elapsed_ns = watch.last_ns() - origin_ns;
    const bool may_add = !queue.is_full() && added < limit;
    if (may_add && start_ns == INT64_MAX && (elapsed_ns >= ramp_ns || added >= limit / 10)) start_ns = watch.last_ns();
    if (may_add && (elapsed_ns < ramp_ns + duration_ns || count == 0)) {
      queue.Add(blocks.NextOffset());
      ++added;
      count += start_ns == INT64_MAX ? 0 : 1;
    } else if (queue.is_empty()) {
      break;
    } else {
      queue.Wait();
    }
    while (const auto read = queue.Take()) {
      blocks.Check(read->offset, read->data, read->size);
      if (read->start_ns >= start_ns) latencies.Add(watch.last_ns() - read->start_ns);
    }
    if (worker.index() == 0) worker.SetDone(std::max<int64_t>(0, watch.last_ns() - start_ns));
  }
  return RandomOutput(start_ns - origin_ns, watch.last_ns() - origin_ns, count, latencies);
}

Value Run(Worker& worker, const Value& job) {
  const bool direct = job["direct"].AsBool();
  Blocks blocks(worker, job);
  worker.watch().Restart();
  File file(worker, worker.Path(), O_RDONLY, direct, File::Opening::kOnceReleased);
  file.RequireAlignment(job["blockBytes"].AsInteger());
  worker.Must(Call::kFadvise, [&] { return os::DisableReadAhead(file.fd()); });
  const auto read = job["depth"].AsInteger() > 1 ? ReadInFlight : ReadOneAtATime;
  Value::Object output = read(worker, job, file, blocks, direct ? UINT64_MAX : blocks.count());
  file.Close();
  return output;
}

const Loop kLoop("random_read", Run);

}  // namespace
}  // namespace archil_bench
