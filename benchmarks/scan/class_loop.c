/* The floor of any scan: reads the class of each PCI function in a directory, and nothing else. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    DIR *directory = argc == 2 ? opendir(argv[1]) : NULL;
    if (!directory) {
        fputs("usage: class-loop ROOT/sys/bus/pci/devices\n", stderr);
        return 2;
    }
    int count = 0;
    for (const struct dirent *item; (item = readdir(directory));) {
        char text[300];
        snprintf(text, sizeof text, "%s/class", item->d_name);
        int fd = openat(dirfd(directory), text, O_RDONLY);
        if (fd >= 0) {
            count += read(fd, text, sizeof text) > 0;
            close(fd);
        }
    }
    closedir(directory);
    printf("%d\n", count);
    return 0;
}
