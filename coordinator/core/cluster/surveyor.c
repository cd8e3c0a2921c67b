#include "coordinator/core/cluster/surveyor.h"

/* Round trips within a data centre take less than this, and those between a cloud's zones more. To
 * leave a zone takes twice as much, so that a node on the edge does not go back and forth. */
static const double NEAR_SECONDS = 0.0005;

typedef struct {
    RwNode *node;
    const char *measured_zone; /* interned */
    const char *published;     /* what we last made the node's zone */
    Rw__Briefing *briefing;
} Member;

struct RwSurveyor {
    RwCluster *cluster;
    GPtrArray *members;       /* by node index */
    GHashTable *calibrations; /* kind -> Rw__Calibration, which outlives the node that made it */
};

static void free_member(gpointer data)
{
    g_autofree Member *member = data;
    rw_message_free(member->briefing);
}

RwSurveyor *rw_surveyor_new(RwCluster *cluster)
{
    RwSurveyor *surveyor = g_new(RwSurveyor, 1);
    *surveyor = (RwSurveyor){cluster, g_ptr_array_new_with_free_func(free_member),
                             g_hash_table_new_full(g_str_hash, g_str_equal, NULL, rw_message_free)};
    return surveyor;
}

void rw_surveyor_free(RwSurveyor *surveyor)
{
    g_ptr_array_unref(surveyor->members);
    g_hash_table_unref(surveyor->calibrations);
    g_free(surveyor);
}

void rw_surveyor_forget(RwSurveyor *surveyor, const RwNode *node)
{
    if (node->index < surveyor->members->len)
        g_ptr_array_remove_index(surveyor->members, node->index);
}

const Rw__Briefing *rw_surveyor_briefing(const RwSurveyor *surveyor, const RwNode *node)
{
    const GPtrArray *members = surveyor->members;
    return node->index < members->len ? ((Member *)members->pdata[node->index])->briefing : NULL;
}

static GPtrArray *list_present(RwSurveyor *surveyor)
{
    GPtrArray *present = g_ptr_array_new();
    RW_EACH (RwNode, node, surveyor->cluster->nodes) {
        if (node->index == surveyor->members->len)
            g_ptr_array_add(surveyor->members, g_memdup2(&(Member){node}, sizeof(Member)));
        if (node->online && node->survey != NULL && node->survey->hardware != NULL)
            g_ptr_array_add(present, surveyor->members->pdata[node->index]);
    }
    return present;
}

static bool is_labelled(const Member *member)
{
    return member->node->zone != NULL && member->node->zone != member->published;
}

static const char *zone_of(const Member *member)
{
    return is_labelled(member) ? member->node->zone : member->measured_zone;
}

static bool probes(const Member *member)
{
    return *member->node->survey->probe_address != '\0';
}

/* 0 if it is not known. */
static double round_trip(const Member *from, const Member *to)
{
    RW_EACH_FIELD (Rw__Latency, latency, from->node->survey, latencies)
        if (g_str_equal(latency->node, to->node->name) && latency->round_trip_seconds > 0)
            return latency->round_trip_seconds;
    return 0;
}

static void offer_landmark(GPtrArray *landmarks, Member *member)
{
    if (!probes(member) || zone_of(member) == NULL || landmarks->len == RW_MAX_LANDMARKS)
        return;
    RW_EACH (Member, landmark, landmarks)
        if (zone_of(landmark) == zone_of(member))
            return;
    g_ptr_array_add(landmarks, member);
}

/* Labelled zones come first, so that a measured one that lies inside one of them gives way. */
static GPtrArray *choose_landmarks(const GPtrArray *present)
{
    GPtrArray *landmarks = g_ptr_array_new();
    RW_EACH (Member, member, present)
        if (is_labelled(member))
            offer_landmark(landmarks, member);
    RW_EACH (Member, member, present)
        offer_landmark(landmarks, member);
    return landmarks;
}

static void locate(Member *member, GPtrArray *landmarks)
{
    bool heard_all = true;
    RW_EACH (Member, landmark, landmarks) {
        if (landmark == member)
            return;
        double seconds = round_trip(member, landmark);
        heard_all &= seconds > 0;
        if (seconds > 0 && seconds < NEAR_SECONDS) {
            member->measured_zone = zone_of(landmark);
            return;
        }
        if (seconds > 2 * NEAR_SECONDS && zone_of(landmark) == member->measured_zone)
            member->measured_zone = NULL;
    }
    if (member->measured_zone == NULL && heard_all && landmarks->len < RW_MAX_LANDMARKS) {
        /* With a space, which no label has. */
        g_autofree char *name = g_strconcat("near ", member->node->name, NULL);
        member->measured_zone = g_intern_string(name);
        offer_landmark(landmarks, member);
    }
}

/* A cluster that turns out to be one zone is left without any. */
static void publish_zone(Member *member, const GPtrArray *landmarks)
{
    if (is_labelled(member))
        return;
    bool flat = landmarks->len == 0 || (landmarks->len == 1 && !is_labelled(landmarks->pdata[0]));
    member->node->zone = member->published = flat ? NULL : member->measured_zone;
}

static void set_latencies(RwNetwork *network, const GPtrArray *landmarks)
{
    RW_EACH (Member, a, landmarks) {
        RW_EACH (Member, b, landmarks) {
            double there = round_trip(a, b), back = round_trip(b, a) ?: there;
            if (there > 0 && a != b)
                rw_network_set_latency(network, zone_of(a), zone_of(b), 1000 * MIN(there, back));
        }
    }
}

static bool wants_to_calibrate(const RwSurveyor *surveyor, const Member *member)
{
    const Rw__Survey *survey = member->node->survey;
    return survey->wants_to_calibrate &&
           !g_hash_table_contains(surveyor->calibrations, survey->hardware->kind);
}

/* Returns kind -> the Member whose turn it is. One that has the turn keeps it while it wants it. */
static GHashTable *share_calibrations(RwSurveyor *surveyor, const GPtrArray *present)
{
    RW_EACH (Member, member, present) {
        const Rw__Calibration *found = member->node->survey->calibration;
        if (found != NULL && !g_hash_table_contains(surveyor->calibrations, found->kind)) {
            Rw__Calibration *kept = rw_message_copy(found);
            g_hash_table_insert(surveyor->calibrations, kept->kind, kept);
        }
    }
    GHashTable *turns = g_hash_table_new(g_str_hash, g_str_equal);
    RW_EACH (Member, member, present) {
        char *kind = member->node->survey->hardware->kind;
        bool has_turn = member->briefing != NULL && member->briefing->may_calibrate;
        if (wants_to_calibrate(surveyor, member) &&
            (has_turn || !g_hash_table_contains(turns, kind)))
            g_hash_table_insert(turns, kind, member);
    }
    return turns;
}

/* A node whose label says where it is needs only its own zone's landmark, unless it is one. */
static void add_peers(Rw__Briefing *briefing, const Member *member, GPtrArray *landmarks)
{
    bool all = !is_labelled(member) || g_ptr_array_find(landmarks, member, NULL);
    RW_EACH (Member, landmark, landmarks) {
        if (landmark != member && (all || zone_of(landmark) == zone_of(member))) {
            Rw__Briefing__Peer *peer = RW_NEW(briefing__peer);
            rw_set_string(&peer->node, landmark->node->name);
            rw_set_string(&peer->address, landmark->node->survey->probe_address);
            RW_APPEND(briefing, peers, peer);
        }
    }
}

/* Returns whether the briefing is new. */
static bool brief(const RwSurveyor *surveyor, Member *member, GPtrArray *landmarks,
                  GHashTable *turns)
{
    const Rw__Survey *survey = member->node->survey;
    rw_auto Rw__Briefing *before = member->briefing ?: RW_NEW(briefing);
    Rw__Briefing *briefing = member->briefing = RW_NEW(briefing);
    if (survey->calibration == NULL)
        briefing->calibration =
            rw_message_copy(g_hash_table_lookup(surveyor->calibrations, survey->hardware->kind));
    briefing->may_calibrate = g_hash_table_lookup(turns, survey->hardware->kind) == member;
    if (probes(member))
        add_peers(briefing, member, landmarks);
    return !rw_message_equal(before, briefing);
}

void rw_surveyor_review(RwSurveyor *surveyor, GHashTable *changed)
{
    g_autoptr(GPtrArray) present = list_present(surveyor);
    g_autoptr(GPtrArray) landmarks = choose_landmarks(present);
    g_autoptr(GHashTable) turns = share_calibrations(surveyor, present);
    set_latencies(surveyor->cluster->network, landmarks);
    RW_EACH (Member, member, present)
        if (probes(member) && !is_labelled(member))
            locate(member, landmarks);
    RW_EACH (Member, member, present) {
        publish_zone(member, landmarks);
        if (brief(surveyor, member, landmarks, turns))
            g_hash_table_add(changed, member->node);
    }
}
