/* Agents that follow the rules of agent/launch, and programs that take a few steps. They obey
 * blindly, and it is here that a second copy or a shared core would show. */
#include "common/protocol.h"
#include "common/topology.h"
#include "tests/faults/world.h"

void run_free(gpointer data)
{
    g_autofree Run *run = data;
    rw_message_free(run->status);
}

static double time_on(const Node *node)
{
    return rw_now() + node->skew;
}

static void vacate(World *world, const Run *run)
{
    for (Node *node = world->nodes; node < world->nodes + NODES; node++)
        for (int core = 0; core < CORES; core++)
            if (node->cores[core] == run)
                node->cores[core] = NULL;
}

static void occupy(World *world, Run *run, const Rw__Allocation *allocation)
{
    uint32_t ranks = 0;
    vacate(world, run);
    RW_EACH_FIELD (Rw__Share, share, allocation, shares) {
        Node *node = &world->nodes[share->node[1] - '0'];
        RW_EACH_FIELD (Rw__Binding, binding, share, bindings) {
            g_autoptr(RwCpuSet) cpus = rw_cpuset_parse(binding->cpus, NULL);
            RW_EACH_BIT (cpu, cpus) {
                REQUIRE(node->cores[cpu] == NULL, "tasks %s and %s both run on core %d of %s",
                        run->status->name, node->cores[cpu]->status->name, cpu, node->name);
                node->cores[cpu] = run;
            }
            ranks++;
        }
    }
    REQUIRE(ranks == allocation->ranks, "task %s got %u of its %u ranks", run->status->name, ranks,
            allocation->ranks);
}

static Rw__Outcome *end(World *world, Node *node, Run *run, const char *reason)
{
    vacate(world, run);
    if (run->wish != NULL)
        run->wish->live = NULL;
    run->wish = NULL;
    run->status->phase = RW__TASK_STATUS__PHASE__ENDED;
    run->status->end_time = time_on(node);
    run->status->outcome = RW_NEW(outcome);
    run->status->outcome->cancelled = run->stopping;
    rw_set_string(&run->status->outcome->reason, reason);
    node->has_news = true;
    return run->status->outcome;
}

static void launch(World *world, Run *run, const Rw__Task *task, const Rw__Job *job)
{
    g_autofree char *number = rw_bytes_to_string(task->command->arguments[1]);
    Wish *wish = &world->wishes[g_ascii_strtoull(number, NULL, 10)];
    REQUIRE(wish->live == NULL && wish->launches == wish->losses && wish->submission != NULL &&
                wish->losses <= wish->submission->request->requeues,
            "task %s is a second copy", task->name);
    REQUIRE(wish->after == NULL || wish->after->exit_code == 0,
            "task %s started, though the job before it has not succeeded", task->name);
    wish->launches++;
    wish->live = run;
    *run = (Run){wish, run->status, below(world, below(world, 20) ? 3 : 60), below(world, 8) == 0};
    run->status->phase = RW__TASK_STATUS__PHASE__RUNNING;
    occupy(world, run, job->allocations[0]);
}

static void start(World *world, Node *node, const Rw__Task *task, const Rw__Job *job)
{
    REQUIRE(task->command != NULL, "task %s counts as running, and does not", task->name);
    Run *run =
        g_memdup2(&(Run){.status = RW_NEW(task_status), .stopping = task->stop}, sizeof(Run));
    g_ptr_array_add(node->runs, run);
    rw_set_string(&run->status->name, task->name);
    rw_set_string(&run->status->job, task->job);
    node->has_news = true;
    if (task->stop) {
        end(world, node, run, "cancelled before it started");
        return;
    }
    launch(world, run, task, job);
    run->status->start_time = time_on(node);
}

static bool includes(const Rw__Allocation *allocation, const Node *node)
{
    RW_EACH_FIELD (Rw__Share, share, allocation, shares)
        if (g_str_equal(share->node, node->name))
            return true;
    return false;
}

static void answer(World *world, Node *node, Run *run, uint32_t number, const Rw__Allocation *offer)
{
    if (run->wish == NULL || (run->status->answer != NULL && run->status->answer->number >= number))
        return;
    RW_REPLACE(run->status->answer, RW_NEW(task_status__answer));
    run->status->answer->number = number;
    run->status->answer->time = time_on(node);
    node->has_news = true;
    if (includes(offer, node) && below(world, 4) > 0)
        occupy(world, run, offer);
    else
        rw_set_string(&run->status->answer->refusal, "it would rather not");
}

static Run *find_run(const Node *node, const char *name)
{
    RW_EACH (Run, run, node->runs)
        if (g_str_equal(run->status->name, name))
            return run;
    return NULL;
}

static bool is_assigned(const Rw__Assignment *assignment, const Run *run)
{
    RW_EACH_FIELD (Rw__Task, task, assignment, tasks)
        if (g_str_equal(run->status->name, task->name))
            return true;
    return false;
}

void agent_take(World *world, Node *node, const Order *order)
{
    const Rw__Assignment *assignment = order->assignment;
    REQUIRE(assignment->epoch >= node->epoch, "the epoch has fallen");
    node->epoch = assignment->epoch;
    for (size_t i = 0; i < assignment->n_tasks; i++) {
        const Rw__Task *task = assignment->tasks[i];
        const Rw__Job *job = order->jobs->pdata[i];
        Run *run = find_run(node, task->name);
        if (run == NULL && g_str_equal(job->allocations[0]->shares[0]->node, node->name))
            start(world, node, task, job);
        else if (run != NULL && task->stop)
            run->stopping = true;
        else if (run != NULL && task->offer != NULL)
            answer(world, node, run, task->offer->number, job->offer);
    }
    for (guint i = node->runs->len; i-- > 0;) {
        const Run *run = node->runs->pdata[i];
        if (is_assigned(assignment, run))
            continue;
        REQUIRE(run->wish == NULL, "task %s runs, and has been forgotten", run->status->name);
        g_ptr_array_remove_index(node->runs, i);
    }
}

static void let_exit(World *world, Node *node, Run *run)
{
    int code = run->wish->exit_code = run->stopping ? 143 : run->exit_code;
    Rw__Outcome *outcome = end(world, node, run, code != 0 ? "it failed" : "");
    outcome->has_exit_code_case = RW__OUTCOME__HAS_EXIT_CODE_EXIT_CODE;
    outcome->exit_code = code;
    outcome->run_seconds = 1 + below(world, 9);
}

static Rw__Report *make_report(const Node *node)
{
    Rw__Report *report = RW_NEW(report);
    RW_EACH (Run, run, node->runs)
        RW_APPEND(report, tasks, rw_message_copy(run->status));
    return report;
}

static void say_hello(World *world, Node *node, Rw__Report *report)
{
    static char *xml;
    if (xml == NULL) {
        g_autoptr(RwTopology) topology =
            rw_topology_from_synthetic("numa:2(memory=8589934592) core:4 pu:1", NULL);
        xml = rw_topology_to_xml(topology, NULL);
    }
    Rw__Hello hello = RW__HELLO__INIT;
    hello.node = node->name;
    hello.topology = (ProtobufCBinaryData){strlen(xml), (uint8_t *)xml};
    hello.report = report;
    hello.epoch = node->epoch;
    hello.protocol = RW_PROTOCOL;
    node->stream = network_connect(world, node);
    network_send(node->stream, MESSAGE(HELLO, hello, &hello));
}

void agent_step(World *world, Node *node)
{
    RW_EACH (Run, run, node->runs)
        if (run->wish != NULL && (run->steps_left-- <= 0 || (run->stopping && below(world, 2))))
            let_exit(world, node, run);
    node->steps_away -= node->steps_away > 0;
    if (world->engine == NULL || (node->stream != NULL ? !node->has_news : node->steps_away > 0))
        return;
    rw_auto Rw__Report *report = make_report(node);
    if (node->stream == NULL)
        say_hello(world, node, report);
    else
        network_send(node->stream, MESSAGE(REPORT, report, report));
    node->has_news = false;
}

/* A job that another node leads fails there, as mpirun would. */
void agent_reboot(World *world, Node *node)
{
    RW_EACH (Run, run, node->runs) {
        if (run->wish == NULL)
            continue;
        run->wish->losses++;
        end(world, node, run, "its node restarted")->lost = true;
    }
    for (int core = 0; core < CORES; core++)
        if (node->cores[core] != NULL)
            node->cores[core]->exit_code = 1;
    node->epoch = 0;
    network_leave(node);
}
