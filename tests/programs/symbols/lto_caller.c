void callee(int value);

int main(int argc, char **argv)
{
    for (int i = 0; i < argc; i++)
        callee(*argv[i]);
    return 0;
}
