// The first line of a SimAI workload: a policy, and then keys with their values.
#pragma once

#include "formats/text/line_reader.hpp"
#include "workload/training/workload.hpp"

namespace pcclab {

/// What a policy says of the groups in which a line's collectives run.
enum class SimAiPolicy : std::uint8_t {
    /// The forward and input-gradient columns run over TP, and the weight-gradient column over DP.
    hybrid,
    /// Only the weight gradients are sent.
    data,
    /// The weight gradients are not sent, and the other columns run over all GPUs.
    model,
    /// This is as `model`, with no backward pass.
    inference,
    /// Every column of the first line runs over all GPUs, and the other lines are as under `data`.
    dlrm,
    /// Each line ends in a policy of its own.
    customized,
};

/// Whether a word is one of SimAI's policies, or is meant for one.
bool looks_like_simai_policy(std::string_view word);
/// Reads a field of the current line. Throws InputError.
SimAiPolicy read_simai_policy(const LineReader& lines, std::size_t field);

struct SimAiHeader {
    SimAiPolicy policy = SimAiPolicy::hybrid;
    bool gives_tp = false;
    Origin origin;
};

/// Reads the next line into a workload that has no lines yet. Throws InputError.
SimAiHeader read_simai_header(LineReader& lines, TrainingWorkload& workload);
std::string simai_header_text(const TrainingWorkload& workload);

}  // namespace pcclab
