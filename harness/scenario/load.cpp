#include "scenario/load.hpp"

#include <fmt/core.h>

#include <map>

#include "document/key_paths.hpp"
#include "document/toml_text.hpp"
#include "formats/fabrics/hpcc_config.hpp"
#include "formats/fabrics/topology_file.hpp"
#include "formats/format_table.hpp"
#include "formats/own_formats.hpp"
#include "formats/simai/busbw.hpp"
#include "scenario/configurations.hpp"
#include "scenario/default_fabric.hpp"
#include "scenario/gpu_keys.hpp"
#include "scenario/keys.hpp"
#include "scenario/read.hpp"
#include "scenario/ready.hpp"
#include "scenario/topology/loaded_topology.hpp"
#include "scenario/upper_layers.hpp"
#include "support/text.hpp"
#include "system/input_file.hpp"

namespace pcclab {
namespace {

/// Builds a scenario's document from its layers: the preset, a configuration, the file, fragments and
/// options. A lower layer may depend on a higher one, so the tables are completed in this order: the jobs,
/// which size a default fabric; the topology, for which a configuration is imported; the firmware, which has
/// the preset; and then the rest.
class ScenarioLoader {
public:
    explicit ScenarioLoader(const ScenarioRequest& request) : request_(request), upper_(request) {}

    Scenario load(const std::function<void(Value&)>& edit) {
        read_file_given();
        is_repeat_ = stored_ && !stored_->was_edited() && !has_changes(request_);
        if (stored_) prepare_stored();
        edit(document_);
        add_workload();
        upper_.apply_table("job", document_);
        add_fabric();
        add_configuration();
        choose_firmware();
        const Value preset = without_parameters(preset_for(document_));
        document_.fill_from(preset);
        upper_.apply_settings(document_);
        note_hidden_settings(preset);
        owners_.settle(document_, request_.shares_parameters);

        Scenario scenario = read_scenario(document_, std::move(owners_),
                                          first_trace_ ? &*first_trace_ : nullptr, request_.is_shared);
        if (is_repeat_) {
            scenario.derivation = stored_->derivation();
        } else if (const auto note = stored_ ? stored_->note_on(scenario.resolved) : std::nullopt) {
            notes_.push_back(*note);
        }
        scenario.derivation.has_default_fabric = has_default_fabric_;
        notes_.insert(notes_.begin(), upper_.notes.begin(), upper_.notes.end());
        scenario.notes.insert(scenario.notes.begin(), notes_.begin(), notes_.end());
        scenario.warnings.insert(scenario.warnings.begin(), upper_.warnings.begin(), upper_.warnings.end());
        configurations_.record_in(scenario);
        return scenario;
    }

    LoadedTopology load_wiring() {
        if (request_.topology.empty()) read_file_given();
        for (const Change& setting : upper_.settings()) {
            if (key_matches(setting.key, "topology") || key_matches(setting.key, "gpus") ||
                setting.key == "name")
                continue;
            throw InputError(setting.value.origin, "this command reads only the topology",
                             "set one of its keys, such as topology.hosts");
        }
        if (stored_ && stored_->derivation().is_known && !stored_->derivation().has_default_fabric &&
            (stored_->was_edited() || !upper_.settings().empty())) {
            stored_->remove_derived(document_);
        }
        add_fabric();
        upper_.apply_table("name", document_);
        const std::string& file = request_.topology.empty() ? request_.file : request_.topology;
        const Value* table = document_.find("topology");
        if (table == nullptr || table->as<Value::Table>() == nullptr)
            throw InputError({file}, "there is no [topology] here",
                             R"(add one, with kind = "zcube" and n = 4, for instance)");
        LoadedTopology loaded{document_};
        const Value* name = document_.find("name");
        loaded.name =
            printable(name != nullptr && name->as<std::string>() != nullptr ? *name->as<std::string>()
                                                                            : fs::path{file}.stem().string());
        loaded.has_jobs = document_.find("job") != nullptr;
        return loaded;
    }

private:
    void set(std::string_view key, const std::string& text, const std::string& option) {
        document_.set_path(key, Value{text, {option}});
    }

    void read_file_given() {
        if (request_.file.empty()) {
            if (request_.workload.empty()) {
                throw InputError(
                    {}, "there is nothing to run",
                    "name a scenario, such as demo, or an HPCC configuration, or give --workload FILE");
            }
            document_.origin = {request_.workload};
            return;
        }
        const std::string file = scenario_to_load(request_.file);
        const FileFormat& format = detect_format(file);
        if (format == hpcc_config_format) {
            document_ = configurations_.read_as_scenario(file);
        } else if (format == scenario_file_format || format == unknown_format ||
                   format == result_folder_format) {
            const fs::path path =
                format == result_folder_format ? fs::path{file} / "scenario.toml" : fs::path{file};
            ScenarioFile read = ScenarioFile::read(path);
            document_ = std::move(read.document);
            stored_ = std::move(read.stored);
        } else {
            throw InputError({file}, "this is not a scenario or an HPCC configuration",
                             format.is_workload() ? "give a workload or a trace as --workload FILE"
                                                  : "`pcclab inspect` says what it is");
        }
    }

    /// A repeat keeps every stored value, whatever this release would derive. Any other run starts from what
    /// was given.
    void prepare_stored() {
        const Derivation& derivation = stored_->derivation();
        has_default_fabric_ = derivation.has_default_fabric;
        configurations_.take_stored(*stored_, fs::path{document_.origin.source}.parent_path());
        if (!derivation.is_known) {
            const Value preset = preset_for(document_);
            const auto resolve = [&](Value trial) {
                trial.fill_from(without_parameters(preset));
                return read_scenario(trial, {}, nullptr, request_.is_shared);
            };
            if (is_repeat_) {
                StoredSettings::assume_derived(document_, preset);
            } else {
                StoredSettings::infer_derived(document_, preset, resolve);
            }
        }
        if (!is_repeat_) stored_->remove_derived(document_);
    }

    void add_workload() {
        if (!request_.workload.empty()) {
            document_.erase("job");
            // A name that does not exist may be a pattern of trace files, which is what an unknown file runs
            // as.
            if (!request_.format.empty()) {
                workload_format_ = &format_named(request_.format, {"--format"}, &FileFormat::is_workload);
            } else if (fs::exists(request_.workload)) {
                workload_format_ = &detect_format(request_.workload);
            }
            set("job.0.kind", std::string{workload_format_->job_kind}, "--workload");
            if (!request_.format.empty() && workload_format_->job_kind == "trace")
                set("job.0.format", request_.format, "--format");
            set(fmt::format("job.0.{}", workload_format_->job_key), request_.workload, "--workload");
        }
        if (!request_.format.empty() && request_.workload.empty())
            throw InputError({"--format"}, "this option says what a workload file is", "give --workload too");
        if (!request_.gpus.empty()) {
            if (request_.workload.empty()) {
                throw InputError({"--gpus"}, "this option counts a workload's GPUs",
                                 "give --workload too, or use --set topology.hosts=N");
            }
            set("job.0.gpus", request_.gpus, "--gpus");
        }
    }

    std::map<std::string, std::string> topology_keys() const {
        const Value* topology = document_.find("topology");
        return values_by_key(topology != nullptr ? *topology : Value{});
    }

    void add_fabric() {
        upper_.apply_table("gpus", document_);
        const auto before = topology_keys();
        if (!request_.topology.empty()) {
            document_.erase("topology");
            has_default_fabric_ = false;
            take_topology(scenario_to_load(request_.topology));
        } else if (document_.find("topology") == nullptr) {
            has_default_fabric_ = !request_.workload.empty();
        }
        const std::string note = has_default_fabric_ && !is_repeat_ ? add_default_fabric() : "";
        upper_.apply_table("topology", document_);
        if (!note.empty()) {
            drop_unfit_defaults(*document_.find("topology"));
            notes_.push_back(with_changes(note, *document_.find("topology")));
        }
        const bool may_be_edited = stored_ && stored_->was_edited() && !before.contains("file");
        topology_has_changed_ = may_be_edited || topology_keys() != before;
    }

    void take_topology(const std::string& file) {
        if (!is_input_file(file) || detect_format(file) != scenario_file_format) {
            set("topology.file", file, "--topology");
            return;
        }
        auto [other, stored] = ScenarioFile::read(file);
        if (other.find("topology") == nullptr)
            throw InputError({file}, "there is no [topology] here", "name a file that has one");
        if (stored && !stored->derivation().has_default_fabric) stored->remove_derived(other);
        document_.put("topology", *other.find("topology")).mark(Value::Basis::given);
    }

    /// The fabric is sized for the workload as the options have left it, or as a result stored it. Returns a
    /// note that describes it.
    std::string add_default_fabric() {
        const Value* jobs = document_.find("job");
        const Value job = jobs != nullptr && !jobs->children.empty() ? jobs->children.front() : Value{};
        Value unused;
        Section keys{&job, unused, "job.0", {}};
        const char* key = keys.has("workload") ? "workload" : "file";
        if (!keys.has(key)) {
            throw InputError(document_.origin, "its fabric was made to fit a workload, and job.0 names none",
                             "give --topology too");
        }
        const fs::path file = path_named(keys, key);
        if (request_.workload.empty()) workload_format_ = &detect_format(file);
        DefaultFabric fabric = default_fabric_for(job, file, *workload_format_, gpus_of(document_));
        fabric.topology.mark(Value::Basis::derived);
        document_.ensure("topology", Value::Table{}).fill_from(fabric.topology);
        first_trace_ = std::move(fabric.trace);
        return fabric.note;
    }

    void add_configuration() {
        const bool has_bandwidths =
            !request_.config.empty() && detect_format(request_.config) == busbw_format;
        if (has_bandwidths) set("busbw", request_.config, "--config");
        if (document_.find("topology") == nullptr) return;
        if (!request_.config.empty() && !has_bandwidths) {
            configurations_.forget_option();
            if (stored_ || topology_has_changed_) configurations_.import_again(document_);
            configurations_.add_option(request_.config, document_);
        } else if (topology_has_changed_) {
            configurations_.import_again(document_);
        } else if (stored_ && upper_.may_replace_firmware()) {
            configurations_.import_firmware_again(document_);
        }
    }

    void choose_firmware() {
        owners_.claim(document_);
        upper_.apply_fragments(document_, [&] { owners_.claim(document_, !request_.shares_parameters); });
        upper_.apply_firmware(document_);
        const std::optional<InputError>& lacks_firmware = configurations_.lacks_firmware();
        if (lacks_firmware && document_.find("firmware")->find("source") == nullptr)
            throw InputError{*lacks_firmware};
    }

    /// The settings of --firmware's preset and of --config lie under the file's, which may hide one that the
    /// user expects.
    void note_hidden_settings(const Value& preset) {
        const auto note = [&](const Value& lower, const std::string& owner) {
            for (const HiddenValue& hidden : hidden_values(lower, document_)) {
                notes_.push_back(fmt::format("{}: {} stays as it is here, although {} has {}",
                                             hidden.by.text(), hidden.key, owner,
                                             printable(to_inline_toml(hidden.value))));
            }
        };
        if (!request_.firmware.empty()) note(preset, source_in(document_) + "'s preset");
        note(configurations_.option_values(), request_.config);
    }

    const ScenarioRequest& request_;
    Value document_;
    UpperLayers upper_;
    std::optional<StoredSettings> stored_;
    /// The file is a stored scenario, and neither an edit nor an option changes it.
    bool is_repeat_ = false;
    bool has_default_fabric_ = false;
    bool topology_has_changed_ = false;
    const FileFormat* workload_format_ = &unknown_format;
    std::optional<TraceInput> first_trace_;
    ParameterOwners owners_;
    Configurations configurations_{owners_};
    std::vector<std::string> notes_;
};

}  // namespace

bool has_changes(const ScenarioRequest& request) {
    return !(request.workload + request.topology + request.config + request.gpus + request.format +
             request.firmware + request.seed)
                .empty() ||
           request.fragments.size() + request.settings.size() + request.shorthands.size() +
                   request.includes.size() + request.defines.size() !=
               0;
}

Scenario load_scenario(const ScenarioRequest& request) {
    return load_edited(request, [](Value& /*document*/) {});
}

Scenario load_edited(const ScenarioRequest& request, const std::function<void(Value&)>& edit) {
    Scenario scenario = ScenarioLoader{request}.load(edit);
    scenario.threads = static_cast<std::uint32_t>(request.threads);
    return scenario;
}

LoadedTopology load_topology(const std::string& file, const std::vector<std::string>& settings) {
    const FileFormat& format = detect_format(scenario_to_load(file));
    const bool is_topology_file = is_topology_format(format);
    ScenarioRequest request{.settings = settings};
    (is_topology_file ? request.topology : request.file) = file;
    return ScenarioLoader{request}.load_wiring();
}

}  // namespace pcclab
