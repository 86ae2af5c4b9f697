// Matches the nodes of a job's ranks with each other.
#pragma once

#include "formats/traces/chakra/chakra_capture.hpp"
#include "formats/traces/rank_files.hpp"

namespace pcclab::chakra {

/// Finds each node's group and peer, makes its size the one that nccl-tests means, and puts each rank's nodes
/// in the order in which they can run. The capture's ranks must be in order, and be all of the job's or only
/// one. It may record a refusal in the capture, and throws InputError.
std::vector<RankFile> match_ranks(Capture& capture);

}  // namespace pcclab::chakra
