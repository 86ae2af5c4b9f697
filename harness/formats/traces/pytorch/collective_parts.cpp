#include "formats/traces/pytorch/collective_parts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "formats/traces/nccl_names.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

using Parts = std::span<const RankCollective>;

constexpr std::string_view same_run = "give the records of one and the same run";
constexpr std::size_t most_splits = 100'000'000;

Origin origin_of(const RankCollective& part) {
    return part.rank->origin_of(*part.call);
}

double amount(Bytes size) {
    return static_cast<double>(size.count());
}

bool has_outputs(Parts parts) {
    return std::ranges::all_of(parts,
                               [](const RankCollective& part) { return part.call->output.has_value(); });
}

/// All that an AlltoAll's ranks send is received. A rank with no record sends the mean of the others, and
/// receives what is left over.
void balance_totals(Parts parts) {
    double sent = 0;
    double received = 0;
    double copies = 0;
    for (const RankCollective& part : parts) {
        copies += part.is_copy ? 1 : 0;
        sent += part.is_copy ? 0 : amount(part.call->input);
        received += part.is_copy ? 0 : amount(*part.call->output);
    }
    if (copies == 0 && sent != received) {
        throw InputError(origin_of(parts[0]),
                         fmt::format("the ranks of an AlltoAll send {:.0f} bytes in all, and receive {:.0f}",
                                     sent, received),
                         same_run);
    }
    for (const RankCollective& part : parts) {
        if (!part.is_copy) continue;
        const double surplus = (sent - received) / copies;
        const double own = std::max(sent / (static_cast<double>(parts.size()) - copies), -surplus);
        part.call->event.size = part.call->input = checked_size(own, origin_of(part));
        part.call->output = checked_size(own + surplus, origin_of(part));
    }
}

[[noreturn]] void refuse_split(const RankCollective& receiver, Bytes received, std::string_view from,
                               double sent) {
    throw InputError(origin_of(receiver),
                     fmt::format("in an AlltoAll rank {} receives {} from {}, where {:.0f} are sent",
                                 receiver.rank->file.rank, counted(received.count(), "byte"), from, sent),
                     same_run);
}

/// Returns what each rank receives from the ranks whose splits are unknown, and checks the known splits
/// against the receivers' records. A split may have been rounded by a byte.
std::vector<double> left_to_receive(Parts parts, bool all_are_known) {
    std::vector<double> left(parts.size(), 1);
    const bool are_stated = has_outputs(parts);
    for (std::size_t to = 0; to < parts.size(); ++to) {
        const TorchCall& receiver = *parts[to].call;
        double known = 0;
        for (std::size_t from = 0; from < parts.size(); ++from) {
            const std::vector<Bytes>& splits = parts[from].call->event.splits;
            if (splits.empty()) continue;
            known += amount(splits[to]);
            if (!receiver.received.empty() && std::abs(amount(receiver.received[from] - splits[to])) > 1) {
                refuse_split(parts[to], receiver.received[from],
                             fmt::format("rank {}", parts[from].rank->file.rank), amount(splits[to]));
            }
        }
        if (!are_stated) continue;
        left[to] = std::max(0.0, amount(*receiver.output) - known);
        if (all_are_known && std::abs(amount(*receiver.output) - known) > static_cast<double>(parts.size()))
            refuse_split(parts[to], *receiver.output, "all ranks", known);
    }
    return left;
}

}  // namespace

void CollectiveAssembler::assemble(Parts parts) {
    const Operation operation = parts[0].call->event.operation;
    if (parts.size() == 1 || std::ranges::any_of(parts, [&](const RankCollective& part) {
            return part.call->event.operation != operation;
        })) {
        return;
    }
    if (is_reduction(operation)) check_types(parts);
    if (has_root(operation)) settle_root(parts);
    if (operation == Operation::alltoall) settle_splits(parts);
    if (!parts[0].call->shares_differ) return;
    double shares = 0;
    for (const RankCollective& part : parts) shares += amount(part.call->event.size.share(std::ssize(parts)));
    for (const RankCollective& part : parts) part.call->event.size = checked_size(shares, origin_of(part));
    ++unequal_shares_;
}

void CollectiveAssembler::check_types(Parts parts) const {
    const RankCollective& first = parts[0];
    for (const RankCollective& part : parts) {
        // The matcher reports sizes that differ.
        if (part.call->type == first.call->type || part.call->event.size != first.call->event.size) continue;
        throw InputError(
            origin_of(part),
            fmt::format("one {} is of {} on rank {}, and of {} on rank {} ({})",
                        name_of(part.call->event.operation), in_quotes(capture_.types[part.call->type]),
                        part.rank->file.rank, in_quotes(capture_.types[first.call->type]),
                        first.rank->file.rank, origin_of(first).text()),
            same_run);
    }
}

void CollectiveAssembler::settle_root(Parts parts) {
    const TorchCall* first = nullptr;
    bool agree = true;
    bool are_own_places = true;
    for (std::size_t place = 0; place < parts.size(); ++place) {
        const TorchCall& call = *parts[place].call;
        if (!call.root_is_known) continue;
        if (first == nullptr) first = &call;
        agree &= call.event.peer == first->event.peer;
        are_own_places &= call.event.peer == place;
    }
    // Some versions record the rank's own place for the root. The matcher reports any other disagreement.
    if (!agree && !are_own_places) return;
    const bool is_known = first != nullptr && agree;
    const std::uint32_t root = is_known ? first->event.peer : 0;
    unknown_roots_ += std::size_t{!is_known};
    for (const RankCollective& part : parts) part.call->event.peer = root;
}

void CollectiveAssembler::settle_splits(Parts parts) {
    if (has_outputs(parts)) balance_totals(parts);
    const Bytes first = parts[0].call->input;
    if (std::ranges::all_of(parts, [&](const RankCollective& part) {
            const TorchCall& call = *part.call;
            return call.input == first && call.output.value_or(first) == first && call.event.splits.empty() &&
                   call.received.empty();
        })) {
        return;
    }
    if ((splits_made_ += parts.size() * parts.size()) > most_splits) {
        throw InputError(origin_of(parts[0]),
                         fmt::format("the uneven AlltoAlls have over {} splits", with_commas(most_splits)),
                         "capture fewer iterations");
    }
    bool all_are_known = true;
    for (const RankCollective& part : parts) {
        TorchCall& call = *part.call;
        if (call.is_even) call.event.splits.assign(parts.size(), call.input.share(std::ssize(parts)));
        all_are_known &= !call.event.splits.empty();
    }
    // If all senders divide their input in these proportions, every rank sends and receives its own total.
    const std::vector<double> left = left_to_receive(parts, all_are_known);
    const double all_left = std::max(1.0, std::accumulate(left.begin(), left.end(), 0.0));
    for (const RankCollective& part : parts) {
        TorchCall& call = *part.call;
        if (!call.event.splits.empty()) continue;
        for (const double own : left)
            call.event.splits.emplace_back(std::llround(amount(call.input) * (own / all_left)));
    }
    unknown_splits_ += std::size_t{!all_are_known};
}

void CollectiveAssembler::report(TraceInput& input) const {
    input.remark(unknown_splits_, "uneven AlltoAll",
                 "will be split in proportion to what each rank receives, since the splits are not recorded");
    input.remark(unknown_roots_, "collective",
                 "will have the first rank of the group as root, since the root is not recorded");
    input.remark(unequal_shares_, "collective",
                 "with unequal shares will run with equal ones of the same sum");
}

}  // namespace pcclab
