// The two ways to join the devices up and drive a run to its end. They give the same results.
#pragma once

namespace pcclab::fabric {

class Run;
using Kernel = void (*)(Run&);

/// Under SystemC: a module for each device, a channel for each link, and one process that runs the windows.
/// The caller's own modules run beside them. SystemC elaborates once, so a process can do this once.
void run_on_systemc(Run& run);

/// In a plain loop, for tests that make many runs in one process.
void run_in_a_loop(Run& run);

}  // namespace pcclab::fabric
