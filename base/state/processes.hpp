// The processes that share one run.
//
// Each runs the same code between windows, on the same figures, and so makes the same calls here in the same
// order. With one process, no call copies anything.
#pragma once

#include <functional>
#include <vector>

#include "state/process_link.hpp"
#include "state/state.hpp"

namespace pcclab {

class Processes {
public:
    enum class Audience : std::uint8_t { all, first };
    /// Lists what one process owns.
    using Listing = std::function<void(State& state, std::uint32_t owner)>;

    /// With no link, this process is alone. `names` are as a State takes them.
    explicit Processes(ProcessLink* link = nullptr, const Names* names = nullptr)
        : link_(link),
          names_(names),
          rank_(link != nullptr ? link->rank() : 0),
          count_(link != nullptr ? link->count() : 1) {}

    std::uint32_t rank() const { return rank_; }
    std::uint32_t count() const { return count_; }
    bool is_alone() const { return count_ == 1; }
    /// The first process prints, and writes the result.
    bool is_first() const { return rank_ == 0; }
    ProcessLink& link() const { return *link_; }

    /// Writes what this process owns, and reads what each of the others owns.
    void share(const Listing& listing, Audience audience = Audience::all) const;

    /// Fills in the items that other processes own. `owner_of` takes an item's index.
    template <class T, class OwnerOf>
    void share_each(std::vector<T>& items, OwnerOf owner_of, Audience audience = Audience::all) const {
        share(
            [&](State& state, std::uint32_t owner) {
                for (std::uint32_t index = 0; index < items.size(); ++index) {
                    if (owner_of(index) == owner) state(items[index]);
                }
            },
            audience);
    }

    /// Returns what `read` returns in the process that owns what it reads.
    template <class Read>
    auto ask(std::uint32_t owner, Read read) const {
        auto answer = owner == rank_ ? read() : decltype(read()){};
        share([&](State& state, std::uint32_t sender) {
            if (sender == owner) state(answer);
        });
        return answer;
    }

    /// Returns the value of each process.
    template <class T>
    std::vector<T> collect(T own, Audience audience = Audience::all) const {
        std::vector<T> all(count_);
        all[rank_] = std::move(own);
        share_each(all, std::identity{}, audience);
        return all;
    }

    /// Returns the lists of all processes, end to end.
    template <class T>
    std::vector<T> join(std::vector<T> own, Audience audience = Audience::all) const {
        std::vector<std::vector<T>> lists = collect(std::move(own), audience);
        for (std::vector<T>& list : std::span{lists}.subspan(1))
            lists[0].insert(lists[0].end(), std::move_iterator{list.begin()}, std::move_iterator{list.end()});
        return std::move(lists[0]);
    }

    /// Returns the sum of the processes' values. They must be whole numbers, so that the order does not
    /// matter.
    template <class T>
    T sum(T own) const {
        T total{};
        for (const T& part : collect(std::move(own))) total += part;
        return total;
    }

    /// Takes a value for each process, and returns the one that each had for this.
    template <class T>
    std::vector<T> trade(std::vector<T> values) const {
        trade([&](State& state, std::uint32_t other) { state(values[other]); });
        return values;
    }

private:
    void trade(const Listing& listing) const;

    ProcessLink* link_;
    const Names* names_;
    std::uint32_t rank_;
    std::uint32_t count_;
};

}  // namespace pcclab
