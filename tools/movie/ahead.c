/* Reads the next movie while the device aligns this one. */
#include "inputs/choices.h"
#include "movie.h"

#include <stdio.h>

static void *read_movie(void *argument)
{
    movie_reading *reading = argument;
    const vxk_read_opts opts = tool_read_options(reading->path);
    reading->status = vxk_read_movie(reading->ctx, reading->path, &opts, &reading->movie);
    /* Messages belong to their thread. */
    snprintf(reading->message, sizeof reading->message, "%s", vxk_last_error());
    return NULL;
}

void movie_start_reading(movie_reading *reading, vxk_context *ctx, const char *path)
{
    *reading = (movie_reading){.ctx = ctx, .path = path};
    reading->has_thread = pthread_create(&reading->thread, NULL, read_movie, reading) == 0;
}

vxk_status movie_finish_reading(movie_reading *reading, vxk_image **movie)
{
    if (reading->has_thread)
        pthread_join(reading->thread, NULL);
    else
        read_movie(reading);
    if (reading->status != VXK_OK)
        vxk_set_error("%s", reading->message);
    *movie = reading->movie;
    return reading->status;
}
