/* rankwise-monitoring.so: preloaded into a job whose traffic is recorded.
 *
 * Open MPI 4.1's monitoring of collectives and windows crashes valid programs: those with
 * intercommunicators, graph neighbourhoods or shared windows, for a start. So only the layer below
 * them is monitored, which sees every message anyway. That layer in turn crashes when a
 * communicator is freed, unless this library is there; so this library is what switches it on. */
#include <stdlib.h>

void mca_common_monitoring_coll_cache_name(void *communicator);
extern char ompi_mpi_comm_world __attribute__((weak));

/* The original looks in a table that only the monitoring of collectives makes. */
void mca_common_monitoring_coll_cache_name(void *communicator __attribute__((unused)))
{
}

/* Not in a wrapper script, which might pass the variable on to a container that lacks us. */
__attribute__((constructor)) static void switch_on(void)
{
    if (&ompi_mpi_comm_world != NULL)
        setenv("OMPI_MCA_pml_monitoring_enable", "1", 1);
}
