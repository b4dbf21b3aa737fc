// Returns 0 if this process can keep `depth` reads in flight with io_uring, and otherwise the errno.
#include "loops/loop.h"
#include "os/ring.h"

namespace archil_bench {
namespace {

Value Run(Worker& /*worker*/, const Value& job) { return -os::Ring().Open(job["depth"].AsInteger()); }

const Loop kLoop("ring_check", Run);

}  // namespace
}  // namespace archil_bench
