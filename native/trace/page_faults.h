#ifndef ARCHIL_BENCH_TRACE_PAGE_FAULTS_H_
#define ARCHIL_BENCH_TRACE_PAGE_FAULTS_H_

#include "trace/observations.h"

namespace archil_bench::trace {

// Whether /proc tells that a thread waits outside a system call. gVisor's does not.
bool CanSamplePageFaults();

// Reading a mapped file makes no system call, so its time is sampled. Returns when the observations are final.
void SamplePageFaults(Observations& observations);

}  // namespace archil_bench::trace

#endif  // ARCHIL_BENCH_TRACE_PAGE_FAULTS_H_
