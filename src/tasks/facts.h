/* Moves what is known of files from task to task: each Input with its parts, facts and totals. What the plan decided
 * of a part stays behind, since each task makes the plan itself. */
#pragma once

#include "base/wire.h"
#include "model/profile.h"

/* What a task keeps of all that it has received. All zeros but for `profile` is empty. */
typedef struct {
    Profile *profile;
    Inputs replaced; /* earlier states of its inputs, into which a plan may still point */
    Arena replaced_arena;
    VEC(struct json_t *) trees;
    IntMap listing_numbers; /* from an address, plus 1 */
} Store;

void store_forget_replaced(Store *store);
void store_free(Store *store);

/* One message's worth of inputs, which sends once whatever they share. All zeros after `store` is its start. */
typedef struct {
    Wire *wire;
    Store *store;
    IntMap numbers;      /* the sender's, from an address, plus 1 */
    VEC(void *) objects; /* the receiver's */
} Shipment;

void shipment_free(Shipment *shipment);

/* The receiver adds them to its list. A container arrives without what only its reader knows; see containers.h. */
void ship_inputs(Shipment *shipment, Inputs *inputs);
/* The receiver's input, and its parts, take on the facts and totals of the sender's. */
void ship_news(Shipment *shipment, Input *input, bool with_container);
/* The same for the totals of one part. */
void ship_totals(Shipment *shipment, Part *part);
/* The profile's listings, which must arrive before any member of an archive. */
void ship_listings(Shipment *shipment);
/* The rest that a plan is made from: the workloads, and the lines of --sources. */
void ship_surroundings(Shipment *shipment);

void wire_incident(Wire *wire, Incident *incident);

/* Whether the container came from another task. */
bool container_is_shipped(const Container *container);
