#include "support/workspace.hpp"

#include "system/process.hpp"

namespace pcclab::test {

fs::path Workspace::write(const fs::path& name, std::string_view content) const {
    write_file(path(name), content);
    return path(name);
}

Workspace::Output Workspace::pcclab(const std::vector<std::string>& arguments) const {
    return shell(R"("$PCCLAB" "$@")", arguments);
}

Workspace::Output Workspace::shell(const std::string& command,
                                   const std::vector<std::string>& arguments) const {
    const TemporaryFolder errors;
    std::vector<std::string> words{"bash", "-c", "exec 2>\"$ERRORS\"; " + command, "bash"};
    words.insert(words.end(), arguments.begin(), arguments.end());
    const ProgramOutput finished =
        run_program(words, path(), {"PCCLAB=" PCCLAB_PROGRAM, "ERRORS=" + (errors.path() / "err").string()});
    return {finished.status, finished.output, read_file(errors.path() / "err")};
}

fs::path source_path(const fs::path& name) {
    return fs::path{PCCLAB_SOURCE_DIR} / name;
}

fs::path sample_path(const fs::path& name) {
    const fs::path path = source_path("../shared/samples") / name;
    return fs::exists(path) ? path : fs::path{};
}

std::string firmware_source(const std::string& handler, const std::string& declarations,
                            const std::string& init) {
    return "#include <doca_pcc_dev_algo_access.h>\n#include <doca_pcc_dev_event.h>\n" + declarations + R"(
void doca_pcc_dev_user_init(uint32_t* mask) {)" +
           init + R"(}
doca_pcc_dev_error_t doca_pcc_dev_user_set_algo_params(uint32_t port, uint32_t slot, uint32_t base, uint32_t count,
                                                       const uint32_t* values, uint32_t* params) {
    return values[0] == 13 ? DOCA_PCC_DEV_STATUS_FAIL : DOCA_PCC_DEV_STATUS_OK;
}
void doca_pcc_dev_user_algo(doca_pcc_dev_algo_ctxt_t* context, doca_pcc_dev_event_t* event,
                            const doca_pcc_dev_attr_t* attr, doca_pcc_dev_results_t* results) {
    results->rate = DOCA_PCC_DEV_MAX_RATE;
#line 100
)" + handler +
           "\n}\n";
}

}  // namespace pcclab::test
