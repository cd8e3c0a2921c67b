#include "coordinator/kube/amounts.h"

#include <inttypes.h>
#include <math.h>

/* More than any node has, and small enough to add up. */
static const double MOST = 0x1p52;

static double unit_of(const char *suffix)
{
    static const char decimal[] = "num_kMGTPE", binary[] = "KMGTPE";
    if (*suffix == '\0')
        return 1;
    const char *at = strchr(binary, *suffix);
    if (at != NULL && g_str_equal(suffix + 1, "i"))
        return pow(1024, (double)(at - binary + 1));
    at = strchr(decimal, *suffix);
    return at != NULL && *at != '_' && suffix[1] == '\0' ? pow(1000, (double)(at - decimal - 3))
                                                         : NAN;
}

static double parse_quantity(const json_t *quantity)
{
    if (json_is_number(quantity))
        return json_number_value(quantity);
    const char *text = json_string_value(quantity) ?: "";
    char *suffix;
    double number = g_ascii_strtod(text, &suffix);
    bool plain = suffix > text && strspn(text, "0123456789.+-eE") >= (size_t)(suffix - text);
    return plain ? number * unit_of(suffix) : NAN;
}

int64_t rw_amount_parse(const char *name, const json_t *quantity)
{
    double amount = parse_quantity(quantity) * (g_str_equal(name, "cpu") ? 1000 : 1);
    /* 0.1 x 1000 must not round up to 101. */
    return amount >= 0 ? (int64_t)ceil(MIN(amount - 1e-6, MOST)) : -1;
}

json_t *rw_amount_format(const char *name, int64_t amount)
{
    static const char *const binary[] = {"", "Ki", "Mi", "Gi", "Ti"};
    if (g_str_equal(name, "cpu"))
        return amount % 1000 == 0 ? json_sprintf("%" PRId64, amount / 1000)
                                  : json_sprintf("%" PRId64 "m", amount);
    size_t unit = 0;
    for (; amount > 0 && amount % 1024 == 0 && unit + 1 < G_N_ELEMENTS(binary); unit++)
        amount /= 1024;
    return json_sprintf("%" PRId64 "%s", amount, binary[unit]);
}

int64_t rw_amount(const json_t *amounts, const char *name)
{
    return json_integer_value(json_object_get(amounts, name));
}

static void overlay(json_t *amounts, json_t *quantities)
{
    RW_EACH_KEY (name, quantities) {
        int64_t amount = rw_amount_parse(name, json_object_get(quantities, name));
        json_object_set_new(amounts, name, json_integer(MAX(amount, 0)));
    }
}

json_t *rw_amounts_parse(json_t *quantities)
{
    json_t *amounts = json_object();
    overlay(amounts, quantities);
    return amounts;
}

void rw_amounts_add(json_t *to, json_t *amounts, int64_t times)
{
    RW_EACH_KEY (name, amounts) {
        double sum = (double)rw_amount(to, name) + (double)times * (double)rw_amount(amounts, name);
        json_object_set_new(to, name, json_integer((int64_t)CLAMP(sum, -MOST, MOST)));
    }
}

void rw_amounts_raise(json_t *to, json_t *amounts)
{
    RW_EACH_KEY (name, amounts)
        if (rw_amount(amounts, name) > rw_amount(to, name))
            json_object_set(to, name, json_object_get(amounts, name));
}

json_t *rw_amounts_of_container(const json_t *container, const char *side)
{
    json_t *amounts = rw_amounts_parse(RW_AT(container, "resources", "limits"));
    overlay(amounts, RW_AT(container, "resources", side));
    return amounts;
}

json_t *rw_amounts_held(const json_t *pod, const json_t *container, const char *side)
{
    const char *name = RW_TEXT_AT(container, "name");
    const json_t *status =
        rw_json_find(RW_AT(pod, "status", "containerStatuses"), "name", name)
            ?: rw_json_find(RW_AT(pod, "status", "initContainerStatuses"), "name", name);
    const json_t *pending = rw_object_condition(pod, "PodResizePending", true);
    json_t *held = rw_amounts_parse(RW_AT(status, "resources", side));
    g_autoptr(json_t) asked = rw_amounts_of_container(container, side);
    g_autoptr(json_t) allocated = rw_amounts_parse(RW_AT(status, "allocatedResources"));
    rw_amounts_raise(held, allocated);
    if (!g_str_equal(RW_TEXT_AT(pending, "reason"), "Infeasible"))
        rw_amounts_raise(held, asked);
    return held;
}

json_t *rw_amounts_of_pod(const json_t *pod, const char *side)
{
    json_t *total = json_pack("{si}", "pods", 1);
    g_autoptr(json_t) peak = json_object();
    RW_EACH_JSON (container, RW_AT(pod, "spec", "initContainers")) {
        g_autoptr(json_t) own = rw_amounts_held(pod, container, side);
        if (rw_container_is_sidecar(container)) {
            rw_amounts_add(total, own, 1);
        } else {
            rw_amounts_add(own, total, 1);
            rw_amounts_raise(peak, own);
        }
    }
    RW_EACH_JSON (container, RW_AT(pod, "spec", "containers")) {
        g_autoptr(json_t) own = rw_amounts_held(pod, container, side);
        rw_amounts_add(total, own, 1);
    }
    rw_amounts_raise(total, peak);
    overlay(total, RW_AT(pod, "spec", "resources", side));
    g_autoptr(json_t) overhead = rw_amounts_parse(RW_AT(pod, "spec", "overhead"));
    rw_amounts_add(total, overhead, 1);
    return total;
}
