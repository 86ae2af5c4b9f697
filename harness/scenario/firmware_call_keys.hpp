// Reads the parameter writes and mailbox calls that hosts make to their firmware during a run.
#pragma once

#include "scenario/keys.hpp"

namespace pcclab {

/// Reads a mailbox request from the key `words` or `bytes`.
cores::MailboxCall read_mailbox_request(Section& keys);

/// Reads [[firmware.write]] and [[firmware.mailbox]], once each host's firmware is known. A write is tried on
/// a NIC with these ports.
void read_host_calls(Section& firmware, Scenario& scenario, std::span<const Rate> ports);

}  // namespace pcclab
