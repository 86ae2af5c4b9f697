#include "workload/exchange/token_routing.hpp"

#include <algorithm>
#include <numeric>

#include "support/random.hpp"

namespace pcclab {
namespace {

/// A real gate scores all experts, keeps the groups that have the best scores, and takes the best experts of
/// those. To draw experts one by one in proportion to their popularity gives them in the order of such
/// scores.
class Gate {
public:
    explicit Gate(const ExpertExchange& exchange) : exchange_(exchange), weights_(exchange.experts, 1) {
        const std::vector<double>& popularity = exchange.popularity;
        for (std::size_t expert = 0; expert < weights_.size() && !popularity.empty(); ++expert)
            weights_[expert] = popularity[expert * popularity.size() / weights_.size()];
        std::partial_sum(weights_.begin(), weights_.end(), std::back_inserter(sums_));
    }

    /// Returns the experts of one token, in rising order.
    const std::vector<std::uint32_t>& choose(Random& random) {
        chosen_.clear();
        groups_.clear();
        while (chosen_.size() < exchange_.top_k) {
            const std::uint32_t expert = draw_open(random);
            chosen_.insert(std::ranges::lower_bound(chosen_, expert), expert);
            if (std::ranges::count(groups_, group_of(expert)) == 0) groups_.push_back(group_of(expert));
        }
        return chosen_;
    }

private:
    std::uint32_t group_of(std::uint32_t expert) const {
        return static_cast<std::uint32_t>(std::uint64_t{expert} * exchange_.groups / exchange_.experts);
    }

    bool is_open(std::uint32_t expert) const {
        return !std::ranges::binary_search(chosen_, expert) &&
               (groups_.size() < exchange_.top_groups || std::ranges::count(groups_, group_of(expert)) != 0);
    }

    static std::uint32_t draw_from(const std::vector<double>& sums, Random& random) {
        return static_cast<std::uint32_t>(
            std::upper_bound(sums.begin(), sums.end() - 1, random.uniform() * sums.back()) - sums.begin());
    }

    /// Under a steep skew nearly every draw is of an expert that is taken, so those are then left out first.
    std::uint32_t draw_open(Random& random) {
        constexpr int most_tries = 16;
        for (int tries = 0; tries < most_tries; ++tries) {
            const std::uint32_t expert =
                exchange_.popularity.empty() ? random.below(exchange_.experts) : draw_from(sums_, random);
            if (is_open(expert)) return expert;
        }
        open_sums_.clear();
        double sum = 0;
        for (std::uint32_t expert = 0; expert < exchange_.experts; ++expert)
            open_sums_.push_back(sum += is_open(expert) ? weights_[expert] : 0);
        return draw_from(open_sums_, random);
    }

    const ExpertExchange& exchange_;
    std::vector<double> weights_;
    std::vector<double> sums_;
    std::vector<double> open_sums_;
    std::vector<std::uint32_t> chosen_;
    std::vector<std::uint32_t> groups_;
};

}  // namespace

const TokenRouting::Counts& TokenRouting::of_sender(std::uint32_t rank) const {
    std::call_once(is_drawn_, [this] { draw(); });
    return counts_[rank];
}

void TokenRouting::draw() const {
    const std::uint32_t ranks = group_.size();
    const std::uint64_t senders = exchange_.senders != 0 ? exchange_.senders : ranks;
    std::vector<std::uint32_t> server_of;
    for (const HostId host : group_.hosts()) server_of.push_back(group_.location_of(host).server);
    Gate gate{exchange_};
    for (std::uint32_t sender = 0; sender < ranks; ++sender) {
        Counts& counts = counts_.emplace_back(Counts{std::vector<std::uint32_t>(exchange_.experts),
                                                     std::vector<std::uint32_t>(ranks),
                                                     std::vector<std::uint32_t>(group_.servers().size())});
        if (sender * senders % ranks >= senders) continue;
        Random random{exchange_.seed, RandomStream::tokens, sender};
        // These hold the last token that was counted for each rank and each server.
        std::vector<std::uint32_t> at_rank(ranks);
        std::vector<std::uint32_t> at_server(counts.to_server.size());
        for (std::uint32_t token = 1; token <= exchange_.tokens; ++token) {
            for (const std::uint32_t expert : gate.choose(random)) {
                const std::uint32_t rank = expert / experts_on_rank();
                ++counts.to_expert[expert];
                if (std::exchange(at_rank[rank], token) != token) ++counts.to_rank[rank];
                if (std::exchange(at_server[server_of[rank]], token) != token)
                    ++counts.to_server[server_of[rank]];
            }
        }
    }
}

}  // namespace pcclab
