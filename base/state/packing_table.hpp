// A table that packs the entries which have gone out of use, such as the QPs of a NIC that has thousands.
#pragma once

#include <array>
#include <cassert>

#include "state/state.hpp"
#include "support/working_set.hpp"

namespace pcclab {

/// Returns for how many intervals a page may be idle. One that is used again and again soon stays open.
std::uint32_t patience_after(std::uint32_t times_packed);

/// The first entries lie in a plain vector, so a small table costs nothing. The rest lie in pages, which
/// tidy() packs when they are idle, and which the next use unpacks. No value changes by that.
template <class T>
class PackingTable {
public:
    std::uint32_t size() const { return size_; }
    bool empty() const { return size_ == 0; }

    /// The reference lasts until the next push_back() or tidy().
    T& operator[](std::uint32_t index) {
        assert(index < size_ && "the entry must exist");
        if (index < plain_entries) [[likely]] {
            return plain_[index];
        }
        Page& page = pages_[page_of(index)];
        if (!page.entries) [[unlikely]] {
            open(page_of(index));
        }
        page.idle = 0;
        return page.entries->rows[index % page_entries];
    }
    /// Reading leaves a page packed, so this reference lasts only until the table is next read.
    const T& operator[](std::uint32_t index) const {
        if (index < plain_entries) [[likely]] {
            return plain_[index];
        }
        const Page& page = pages_[page_of(index)];
        return (page.entries ? *page.entries : peek(page_of(index))).rows[index % page_entries];
    }

    T& push_back(T entry) {
        if (size_++ < plain_entries) return plain_.emplace_back(std::move(entry));
        if (page_of(size_ - 1) == pages_.size()) add_page();
        return (*this)[size_ - 1] = std::move(entry);
    }

    /// Call this at intervals. It packs each page that has been idle for some of them.
    void tidy() {
        if (!packed_) return;
        packed_->peeked = {};
        std::erase_if(packed_->open, [&](std::uint32_t number) {
            Page& page = pages_[number];
            if (page.idle++ < patience_after(page.times_packed)) return false;
            (packed_->bytes[number] = packed(*page.entries)).shrink_to_fit();
            page = {.times_packed = page.times_packed + 1};
            return true;
        });
    }

    void list_state(State& state) {
        state(size_, plain_);
        State::require(plain_.size() == std::min(size_, plain_entries));
        const std::size_t pages = state.length(pages_.size());
        State::require(pages == (size_ <= plain_entries ? 0 : page_of(size_ - 1) + 1));
        if (state.is_reading()) {
            pages_.clear();
            packed_.reset();
            while (pages_.size() < pages) add_page();
        }
        for (std::size_t number = 0; number < pages; ++number) {
            std::string of_open_page = pages_[number].entries ? packed(*pages_[number].entries) : "";
            state(pages_[number].entries ? of_open_page : packed_->bytes[number]);
        }
    }

private:
    static constexpr std::uint32_t page_entries = 16;
    static constexpr std::uint32_t plain_entries = 4 * page_entries;

    struct Entries {
        void list_state(State& state) {
            RowMemory memory;
            for (T& row : rows) {
                state.begin_row(memory);
                state(row);
            }
        }

        std::array<T, page_entries> rows;
    };
    struct Page {
        std::unique_ptr<Entries> entries;
        /// This counts the calls of tidy() since the page was used.
        std::uint32_t idle = 0;
        std::uint32_t times_packed = 0;
    };
    /// What a use of an open page does not need.
    struct Packed {
        /// A page that has neither entries nor bytes is new.
        std::vector<std::string> bytes;
        std::vector<std::uint32_t> open;
        /// This is a copy of the packed page that was read last, with its number.
        std::pair<std::uint32_t, std::unique_ptr<Entries>> peeked;
    };

    static std::uint32_t page_of(std::uint32_t index) { return (index - plain_entries) / page_entries; }

    [[gnu::noinline]] static std::unique_ptr<Entries> entries_in(const std::string& bytes) {
        auto entries = std::make_unique<Entries>();
        if (!bytes.empty()) unpack(bytes, *entries);
        return entries;
    }

    [[gnu::noinline]] void add_page() {
        if (!packed_) packed_ = std::make_unique<Packed>();
        pages_.emplace_back();
        packed_->bytes.emplace_back();
    }

    [[gnu::noinline]] void open(std::uint32_t number) {
        pages_[number].entries = entries_in(std::string{std::move(packed_->bytes[number])});
        packed_->bytes[number].clear();
        packed_->open.push_back(number);
    }

    [[gnu::noinline]] const Entries& peek(std::uint32_t number) const {
        if (auto& peeked = packed_->peeked; !peeked.second || peeked.first != number)
            peeked = {number, entries_in(packed_->bytes[number])};
        return *packed_->peeked.second;
    }

    TrackedVector<T> plain_;
    TrackedVector<Page> pages_;
    std::uint32_t size_ = 0;
    std::unique_ptr<Packed> packed_;
};

}  // namespace pcclab
