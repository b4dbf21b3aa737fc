#ifndef ARCHIL_BENCH_THREADS_WORK_QUEUE_H_
#define ARCHIL_BENCH_THREADS_WORK_QUEUE_H_

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "threads/worker.h"

namespace archil_bench {

// The work that no worker has taken yet, newest first. Working on one item may add more.
template <typename Item>
class WorkQueue {
 public:
  void Add(Item item) {
    const std::lock_guard lock(mutex_);
    items_.push_back(std::move(item));
    if (waiting_ > 0) changed_.notify_one();
  }

  // `finished_one` says that the caller has finished the item that it took last. Returns nothing at the end.
  std::optional<Item> Take(Worker& worker, bool finished_one) {
    std::unique_lock lock(mutex_);
    if (finished_one) --busy_;
    while (items_.empty() && busy_ > 0) {
      worker.StopIfCancelled();
      ++waiting_;
      changed_.wait_for(lock, std::chrono::milliseconds(10));
      --waiting_;
      // Otherwise the wait would count as part of the next call.
      if (!items_.empty()) worker.watch().Lap();
    }
    if (items_.empty()) {
      changed_.notify_all();
      return std::nullopt;
    }
    ++busy_;
    Item item = std::move(items_.back());
    items_.pop_back();
    return item;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Item> items_;
  size_t busy_ = 0;
  size_t waiting_ = 0;
};

}  // namespace archil_bench

#endif  // ARCHIL_BENCH_THREADS_WORK_QUEUE_H_
