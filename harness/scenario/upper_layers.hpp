// The layers that lie over a scenario's file: the fragments of --with, then --set, and then the options that
// stand for one key. A loader takes them a table at a time, since one table's lower layers depend on another.
#pragma once

#include <functional>

#include "scenario/layers.hpp"
#include "scenario/load.hpp"

namespace pcclab {

/// Each method throws InputError. It uses up the changes that it applies.
class UpperLayers {
public:
    explicit UpperLayers(const ScenarioRequest& request);

    /// Lays the fragments' and the options' part of one table over the document.
    void apply_table(const std::string& table, Value& document);
    /// Lays the rest of each fragment over the document, and calls `after_each` in between.
    void apply_fragments(Value& document, const std::function<void()>& after_each);
    /// Lays the options' [firmware] over the document. A source of "native" becomes `testbed.control`.
    void apply_firmware(Value& document);
    /// Lays the rest of the options over the document.
    void apply_settings(Value& document);

    /// These two return the fragments and the options that have not been applied yet.
    std::span<const Value> fragments() const { return fragments_; }
    std::span<const Change> settings() const { return settings_; }
    bool may_replace_firmware() const;

    std::vector<std::string> notes;
    std::vector<std::string> warnings;

private:
    void read_fragment(const std::string& file);
    /// Adds the change that an option such as --seed stands for. It takes precedence over --set.
    void add_option(Change option);

    const ScenarioRequest& request_;
    std::vector<Value> fragments_;
    std::vector<Change> settings_;
};

}  // namespace pcclab
