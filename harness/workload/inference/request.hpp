// The requests of an inference job, and what becomes of each.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "support/random.hpp"
#include "units/units.hpp"

namespace pcclab {

inline constexpr std::uint32_t most_requests = 2'000'000;
inline constexpr std::uint32_t most_request_tokens = 1U << 24;
/// Prompts share a prefix in whole pieces of this many tokens, as Mooncake's traces count them.
inline constexpr std::uint32_t prefix_piece_tokens = 512;

struct Request {
    /// The time counts from the job's start.
    Time arrival{};
    std::uint32_t prompt = 1;
    std::uint32_t output = 1;
    /// This range of RequestLoad::pieces names the prompt's leading pieces.
    std::uint32_t first_piece = 0;
    std::uint32_t pieces = 0;
};

/// A number of tokens that is uniform between two ends, or log-normal and cut off at them.
struct TokenCount {
    std::uint32_t draw(Random& random) const;
    double mean() const;

    std::uint32_t least = 1;
    std::uint32_t most = 1;
    /// The median is 0 for a uniform count. The deviation is that of the logarithm.
    double median = 0;
    double deviation = 0;
};

enum class Arrivals : std::uint8_t { listed, poisson, even, together };

/// The requests of a job. They are either listed, or drawn as they arrive.
struct RequestLoad {
    /// Returns the pieces of a prompt that a cache may hold. Its last token is always computed.
    std::span<const std::uint64_t> pieces_of(const Request& request) const {
        return std::span{pieces}.subspan(
            request.first_piece, std::min(request.pieces, (request.prompt - 1) / prefix_piece_tokens));
    }
    /// These two are estimates where the lengths are drawn.
    double prompt_tokens() const;
    double output_tokens() const;

    std::uint32_t count = 0;
    std::vector<Request> listed;
    TokenCount prompt;
    TokenCount output;
    /// Equal numbers stand for pieces that are equal, and follow equal pieces. Drawn prompts all begin with
    /// the whole list.
    std::vector<std::uint64_t> pieces;
    Arrivals arrivals = Arrivals::listed;
    double per_second = 1;
    std::uint64_t seed = 1;
};

/// Gives a load's requests in the order of their arrival. The first arrives at once.
class RequestSource {
public:
    explicit RequestSource(const RequestLoad& load)
        : load_(load), times_(load.seed, RandomStream::jobs, 0), lengths_(load.seed, RandomStream::jobs, 1) {}

    std::optional<Request> next();

    void list_state(auto& state) { state(times_, lengths_, given_, clock_s_); }

private:
    const RequestLoad& load_;
    Random times_;
    Random lengths_;
    std::uint32_t given_ = 0;
    double clock_s_ = 0;
};

inline constexpr std::uint32_t no_replica = UINT32_MAX;

/// A request's row in the result. Its times are on the scenario's clock, and are `never` until they come.
struct RequestRecord {
    /// These two are for a request that has finished. What is left of its time went to waiting for a step,
    /// for memory, or for the scheduler's messages.
    Time queueing() const { return std::max(Time{}, finish - arrival - compute - kv_transfer - exchange); }
    Time tpot() const { return (finish - first_token) / (output - 1); }

    std::uint32_t id = 0;
    std::uint32_t prompt = 0;
    std::uint32_t output = 0;
    std::uint32_t generated = 0;
    /// The prefill found this many of the prompt's tokens in its cache.
    std::uint32_t cached = 0;
    std::uint32_t evictions = 0;
    std::uint32_t prefill_replica = no_replica;
    std::uint32_t decode_replica = no_replica;
    Bytes kv_bytes;
    Time arrival{};
    Time first_step = never;
    Time first_token = never;
    Time finish = never;
    Time longest_gap{};
    Time compute{};
    /// This runs from the end of the prefill until the decode replica hears that the cache is there.
    Time kv_transfer{};
    Time exchange{};
};

}  // namespace pcclab
