#include "scenario/load.hpp"

#include <fmt/core.h>

#include "document/toml_text.hpp"
#include "formats/fabrics/hpcc_config.hpp"
#include "formats/fabrics/topology_file.hpp"
#include "formats/format_table.hpp"
#include "formats/own_formats.hpp"
#include "formats/simai/busbw.hpp"
#include "scenario/default_fabric.hpp"
#include "scenario/hpcc_import.hpp"
#include "scenario/read.hpp"
#include "scenario/ready.hpp"
#include "scenario/topology/loaded_topology.hpp"
#include "support/text.hpp"
#include "system/input_file.hpp"

namespace pcclab {
namespace {

constexpr Bytes largest_scenario = 16_MiB;

/// Builds a scenario's document from its sources: the file, the workload, the fabric, fragments and options.
class ScenarioLoader {
public:
    explicit ScenarioLoader(const ScenarioRequest& request) : request_(request) {}

    Scenario load() {
        read_file_given();
        add_workload();
        // The job's settings come first, because a default fabric is sized for the job. The other settings
        // come later, so that they can change that fabric.
        for (const std::string& setting : request_.settings) {
            if (setting.starts_with("job.")) apply(setting);
        }
        add_fabric();
        for (const std::string& fragment : request_.fragments) add_fragment(fragment);
        apply_firmware_options();
        for (const std::string& setting : request_.settings) {
            if (!setting.starts_with("job.")) apply(setting);
        }
        for (const std::string& setting : request_.shorthands) apply(setting);
        if (!request_.seed.empty()) set("seed", request_.seed, "--seed");
        if (source() == native_firmware) {
            leave_control_to_card(firmware().find("source")->origin);
            firmware().erase("source");
        }
        if (lacks_firmware_ && firmware().find("source") == nullptr) throw InputError{*lacks_firmware_};
        const Value* named = firmware().find("source");
        if (const auto preset = firmware_preset(source(), named != nullptr ? named->base_folder() : "")) {
            Value fragment = parse_toml(*preset, "the preset " + source());
            // The preset's parameters are read together with the firmware, so that an override gets them too.
            fragment.erase("firmware");
            if (!request_.firmware.empty()) note_overridden(fragment);
            document_.fill_from(fragment);
        }
        Scenario scenario =
            read_scenario(document_, optional_parameters_, first_trace_ ? &*first_trace_ : nullptr);
        scenario.notes.insert(scenario.notes.begin(), notes_.begin(), notes_.end());
        scenario.warnings.insert(scenario.warnings.begin(), warnings_.begin(), warnings_.end());
        return scenario;
    }

    LoadedTopology load_wiring() {
        if (request_.topology.empty()) read_file_given();
        add_fabric();
        for (const std::string& setting : request_.settings) apply(setting);
        const std::string& file = request_.topology.empty() ? request_.file : request_.topology;
        const Value* table = document_.find("topology");
        if (table == nullptr || table->as<Value::Table>() == nullptr)
            throw InputError({file}, "there is no [topology] here",
                             R"(add one, with kind = "zcube" and n = 4, for instance)");
        LoadedTopology loaded{*table};
        const Value* name = document_.find("name");
        loaded.name =
            printable(name != nullptr && name->as<std::string>() != nullptr ? *name->as<std::string>()
                                                                            : fs::path{file}.stem().string());
        loaded.has_jobs = document_.find("job") != nullptr;
        return loaded;
    }

private:
    Value& firmware() { return document_.ensure("firmware", Value::Table{}); }

    std::string source() {
        const Value* value = firmware().find("source");
        return value != nullptr && value->as<std::string>() != nullptr ? *value->as<std::string>()
                                                                       : std::string{default_firmware};
    }

    void set(std::string_view key, const std::string& text, const std::string& option) {
        document_.set_path(key, Value{text, {option}});
    }

    Value take_import(HpccImport imported, const std::string& path) {
        if (!imported.unused_keys.empty()) {
            notes_.push_back(
                fmt::format("{}: these keys are not used: {}", path, join(imported.unused_keys, ", ")));
        }
        notes_.insert(notes_.end(), imported.notes.begin(), imported.notes.end());
        warnings_.insert(warnings_.end(), imported.warnings.begin(), imported.warnings.end());
        lacks_firmware_ = imported.lacks_firmware;
        return std::move(imported.document);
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
        const std::string file = scenario_file(request_.file);
        const FileFormat& format = detect_format(file);
        if (format == hpcc_config_format) {
            document_ = take_import(import_hpcc(file), file);
        } else if (format == scenario_file_format || format == unknown_format ||
                   format == result_folder_format) {
            const fs::path path =
                format == result_folder_format ? fs::path{file} / "scenario.toml" : fs::path{file};
            document_ = parse_toml(read_text(path, largest_scenario), path);
        } else {
            throw InputError({file}, "this is not a scenario or an HPCC configuration",
                             format.is_workload() ? "give a workload or a trace as --workload FILE"
                                                  : "`pcclab inspect` says what it is");
        }
        // A lone [job] is a list of one, also for --set.
        if (Value* job = document_.find("job"); job != nullptr && job->as<Value::Table>() != nullptr) {
            Value list{Value::Array{}, job->origin};
            list.append(*job);
            document_.put("job", std::move(list));
        }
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

    void add_fabric() {
        if (!request_.topology.empty()) {
            document_.erase("topology");
            take_topology(scenario_file(request_.topology));
        }
        if (document_.find("topology") == nullptr && !request_.workload.empty()) add_default_fabric();
        if (!request_.config.empty() && detect_format(request_.config) == busbw_format) {
            set("busbw", request_.config, "--config");
        } else if (!request_.config.empty() && document_.find("topology") != nullptr) {
            document_.fill_from(
                take_import(import_hpcc(request_.config, document_.find("topology")), request_.config));
        }
    }

    void add_fragment(const std::string& file) {
        Value fragment = parse_toml(read_text(file, largest_scenario), file);
        if (const Value* table = fragment.find("firmware");
            table != nullptr && table->find("source") != nullptr) {
            replace_firmware(*table->find("source"));
        }
        fragment.fill_from(document_);
        fragment.origin = document_.origin;
        document_ = std::move(fragment);
    }

    void take_topology(const std::string& file) {
        if (!is_input_file(file) || detect_format(file) != scenario_file_format) {
            set("topology.file", file, "--topology");
            return;
        }
        const Value other = parse_toml(read_text(file, largest_scenario), file);
        if (other.find("topology") == nullptr)
            throw InputError({file}, "there is no [topology] here", "name a file that has one");
        document_.put("topology", *other.find("topology"));
    }

    void add_default_fabric() {
        DefaultFabric fabric =
            default_fabric_for(document_.find("job")->children.front(), request_.workload, *workload_format_);
        document_.put("topology", std::move(fabric.topology));
        notes_.push_back(std::move(fabric.note));
        first_trace_ = std::move(fabric.trace);
    }

    /// Notes each key of the preset that the file overrides. A file that was written for other firmware, as a
    /// stored result is, may hide a setting that this firmware needs.
    void note_overridden(const Value& preset) {
        for (const Value& table : preset.children) {
            for (const Value& wanted : table.children) {
                const Value* own = document_.find(table.key) != nullptr
                                       ? document_.find(table.key)->find(wanted.key)
                                       : nullptr;
                if (own == nullptr || own->origin.source.starts_with("--") ||
                    to_inline_toml(*own) == to_inline_toml(wanted)) {
                    continue;
                }
                notes_.push_back(fmt::format("{}: {}.{} stays as it is here, although {}'s preset has {}",
                                             own->origin.text(), table.key, wanted.key, source(),
                                             to_inline_toml(wanted)));
            }
        }
    }

    void mark_parameters_optional() {
        const auto mark = [&](const Value& table) {
            if (const Value* params = table.find("params")) {
                for (const Value& parameter : params->children) optional_parameters_.insert(parameter.key);
            }
        };
        mark(firmware());
        if (const Value* overrides = firmware().find("override")) {
            for (const Value& entry : overrides->children) mark(entry);
        }
    }

    /// Lets the real NIC's own algorithm run. The scenario's firmware then only names it, with its
    /// parameters.
    void leave_control_to_card(const Origin& origin) {
        document_.set_path("testbed.control", Value{std::string{native_firmware}, origin});
    }

    /// The file's parameters and name were written for its own firmware, so another firmware need not have
    /// them.
    void replace_firmware(Value replacement) {
        if (replacement.as<std::string>() != nullptr && *replacement.as<std::string>() == native_firmware) {
            return leave_control_to_card(replacement.origin);
        }
        if (lacks_firmware_ || replacement.as<std::string>() == nullptr ||
            *replacement.as<std::string>() != source()) {
            mark_parameters_optional();
            firmware().erase("name");
        }
        document_.set_path("firmware.source", std::move(replacement));
    }

    void apply_firmware_options() {
        if (!request_.firmware.empty()) {
            // Real NICs then run that firmware in the loop, whatever the file says.
            if (Value* testbed = document_.find("testbed")) testbed->erase("control");
            replace_firmware(Value{request_.firmware, {"--firmware"}});
        }
        const auto add = [&](std::string_view key, const std::string& text) {
            Value& list = firmware().ensure(key, Value::Array{});
            if (list.as<Value::Array>() == nullptr) {
                list.append(Value{list});
                list.content = Value::Array{};
            }
            list.append(Value{text, {"--firmware"}});
        };
        for (const std::string& folder : request_.includes) add("include", fs::absolute(folder));
        for (const std::string& define : request_.defines) add("define", define);
    }

    void apply(const std::string& setting) {
        const Origin origin{"--set " + printable(setting)};
        const std::size_t equals = setting.find('=');
        if (equals == std::string::npos || equals == 0) {
            throw InputError(origin, "this is not KEY=VALUE", "write, for example, --set nic.cores=2");
        }
        const std::string_view key = trim(std::string_view{setting}.substr(0, equals));
        Value value = parse_option_value(trim(std::string_view{setting}.substr(equals + 1)), origin);
        if (key == "firmware.source") {
            replace_firmware(std::move(value));
            return;
        }
        if (constexpr std::string_view prefix = "firmware.params."; key.starts_with(prefix)) {
            const std::string name{key.substr(prefix.size())};
            optional_parameters_.erase(name);
            if (request_.shares_parameters) optional_parameters_.insert(name);
        }
        document_.set_path(key, std::move(value));
    }

    const ScenarioRequest& request_;
    Value document_;
    const FileFormat* workload_format_ = &unknown_format;
    std::optional<TraceInput> first_trace_;
    /// It is no error if the firmware lacks one of these.
    std::set<std::string> optional_parameters_;
    std::vector<std::string> notes_;
    std::vector<std::string> warnings_;
    std::optional<InputError> lacks_firmware_;
};

}  // namespace

Scenario load_scenario(const ScenarioRequest& request) {
    Scenario scenario = ScenarioLoader{request}.load();
    scenario.threads = static_cast<std::uint32_t>(request.threads);
    return scenario;
}

LoadedTopology load_topology(const std::string& file, const std::vector<std::string>& settings) {
    const FileFormat& format = detect_format(scenario_file(file));
    const bool is_topology_file = is_topology_format(format);
    ScenarioRequest request{.settings = settings};
    (is_topology_file ? request.topology : request.file) = file;
    return ScenarioLoader{request}.load_wiring();
}

}  // namespace pcclab
