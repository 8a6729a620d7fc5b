/* Appended to a user's source: lays out the types of kernel VXK_INSPECTED's parameters as the
 * host's vxki_signature, in a variable that the host reads from the PTX. */
namespace vxk_inspection
{
template <unsigned Kind, unsigned Number, unsigned Size> struct facts {
    static constexpr unsigned kind = Kind, number = Number, size = Size;
};

template <typename T> struct element : facts<0, 0, 0> {
};
template <typename T> struct element<volatile T> : element<T> {
};
#define VXK_NUMBER(T, number)                                                                      \
    template <> struct element<T> : facts<0, number, sizeof(T)> {                                  \
    }
VXK_NUMBER(unsigned char, 1);
VXK_NUMBER(unsigned short, 1);
VXK_NUMBER(unsigned int, 1);
VXK_NUMBER(unsigned long, 1);
VXK_NUMBER(unsigned long long, 1);
VXK_NUMBER(char, 2);
VXK_NUMBER(signed char, 2);
VXK_NUMBER(short, 2);
VXK_NUMBER(int, 2);
VXK_NUMBER(long, 2);
VXK_NUMBER(long long, 2);
VXK_NUMBER(float, 3);
VXK_NUMBER(double, 3);

template <typename T> struct param : facts<0, element<T>::number, sizeof(T)> {
};
template <typename T> struct param<T *> : facts<1, element<T>::number, element<T>::size> {
};
template <typename T> struct param<const T *> : facts<2, element<T>::number, element<T>::size> {
};
template <typename T> struct param<T *__restrict__> : param<T *> {
};

template <unsigned Count> struct table {
    unsigned count;
    struct {
        unsigned kind, number, size;
    } params[Count + 1];
};

template <typename Kernel> struct signature;
template <typename... Ts> struct signature<void(Ts...)> {
    static constexpr table<sizeof...(Ts)> value()
    {
        return {sizeof...(Ts), {{param<Ts>::kind, param<Ts>::number, param<Ts>::size}...}};
    }
};
} // namespace vxk_inspection

extern "C" {
__device__ auto vxk_signature = vxk_inspection::signature<decltype(VXK_INSPECTED)>::value();
}
