#include "state/processes.hpp"

namespace pcclab {

void Processes::share(const Listing& listing, Audience audience) const {
    if (is_alone()) return;
    State writer{names_};
    if (audience == Audience::all || !is_first()) listing(writer, rank_);
    const std::string own = writer.finish();
    std::vector<std::string_view> outgoing(count_, audience == Audience::all ? std::string_view{own} : "");
    outgoing[0] = own;
    std::vector<std::string> incoming(count_);
    link_->exchange(outgoing, incoming);
    for (std::uint32_t owner = 0; owner < count_ && (audience == Audience::all || is_first()); ++owner) {
        if (owner == rank_) continue;
        const std::string bytes = std::move(incoming[owner]);
        State reader{bytes, names_};
        listing(reader, owner);
        reader.finish();
    }
}

void Processes::trade(const Listing& listing) const {
    if (is_alone()) return;
    std::vector<std::string> own(count_);
    for (std::uint32_t other = 0; other < count_; ++other) {
        State writer{names_};
        if (other != rank_) listing(writer, other);
        own[other] = writer.finish();
    }
    std::vector<std::string> incoming(count_);
    link_->exchange(std::vector<std::string_view>{own.begin(), own.end()}, incoming);
    for (std::uint32_t other = 0; other < count_; ++other) {
        State reader{incoming[other], names_};
        if (other != rank_) listing(reader, other);
        reader.finish();
    }
}

}  // namespace pcclab
