/* The summary's line on parallel efficiency. */
#include "analysis/measures/efficiency.h"
#include "views/summary/summary.h"

static void put_factors(json_t *object, gboolean is_known, EfficiencyFactors factors)
{
    put_real(object, "parallel", is_known, factors.parallel);
    put_real(object, "load_balance", is_known, factors.load_balance);
    put_real(object, "communication", is_known, factors.communication);
}

void put_efficiency(json_t *document, const Study *study)
{
    Efficiency efficiency = efficiency_of(study);
    put_text(document, "efficiency", NULL);
    if (!efficiency.has_mpi && !efficiency.has_openmp)
        return;
    json_t *object = put_object(document, "efficiency");
    gboolean is_known = !efficiency.not_measured;
    put_factors(object, is_known, efficiency.whole);
    put_text(object, "not_measured", efficiency.not_measured);
    put_flag(object, "estimated", is_known && efficiency.is_estimated);
    put_figure(object, "elapsed_ns", is_known ? efficiency.elapsed_ns : NOT_MEASURED);
    put_real(object, "no_core_share", is_known && study_lacks_cores(study),
             study_no_core_share(study));
    put_text(object, "mpi", NULL);
    put_text(object, "openmp", NULL);
    if (is_known && efficiency.has_mpi && efficiency.has_openmp) {
        put_factors(put_object(object, "mpi"), TRUE, efficiency.mpi);
        put_factors(put_object(object, "openmp"), TRUE, efficiency.openmp);
    }
}

static const char *show_factor(TextPrinter *out, const json_t *factors, const char *key)
{
    return printer_format(out, "%.0f%%", 100 * get_real(factors, key));
}

const char *describe_efficiency(TextPrinter *out, const json_t *summary)
{
    const json_t *whole = get_member(summary, "efficiency");
    const char *reason = get_text(whole, "not_measured");
    if (!whole || has_finding(summary, "crash") || (reason && has_finding(summary, "few-samples")))
        return NULL;
    if (reason)
        return printer_format(out, "not measured: %s", reason);
    const json_t *mpi = get_member(whole, "mpi"), *openmp = get_member(whole, "openmp");
    const char *text = printer_format(
        out, "%s%s = load balance %s x communication %s", get_flag(whole, "estimated") ? "~" : "",
        show_factor(out, whole, "parallel"), show_factor(out, whole, "load_balance"),
        show_factor(out, whole, "communication"));
    if (mpi)
        text =
            printer_format(out, "%s = MPI %s x OpenMP %s", text, show_factor(out, mpi, "parallel"),
                           show_factor(out, openmp, "parallel"));
    return get_member(whole, "no_core_share")
               ? printer_format(out, "%s, with too few free cores", text)
               : text;
}
