/* A cheap random rotation, after which all coordinates of a vector look alike. */
#pragma once

#include <stddef.h>

typedef struct rotation rotation_t;

/* `width` is a multiple of UNIT_COORDINATES, and decides the rotation: it is part of the format. */
rotation_t *rotation_new(size_t width);
void rotation_destroy(rotation_t **rotation);

/* The rotation is exactly orthogonal, and each number is rounded 18 times on its way through. */
void rotation_apply(const rotation_t *rotation, float *vector);
