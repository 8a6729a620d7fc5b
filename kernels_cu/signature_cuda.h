/* Appended to a user's source: lays out the types of kernel VXK_INSPECTED's parameters as the
 * host's vxki_signature, in a variable that the host reads from the PTX. */
#undef double /* The dialect's guard for a device without them. */

namespace vxk_inspection
{
/* As vxki_param_kind and vxki_number_kind on the host. */
enum : unsigned {
    vxk_value,
    vxk_pointer,
    vxk_const_pointer
};
enum : unsigned {
    vxk_not_a_number,
    vxk_unsigned,
    vxk_signed,
    vxk_real
};

template <unsigned Kind, unsigned Number, unsigned Size> struct facts {
    static constexpr unsigned kind = Kind, number = Number, size = Size;
};

template <typename T> struct element : facts<vxk_value, vxk_not_a_number, 0> {
};
template <typename T> struct element<volatile T> : element<T> {
};
#define VXK_NUMBER(T, number)                                                                      \
    template <> struct element<T> : facts<vxk_value, number, sizeof(T)> {                          \
    }
VXK_NUMBER(unsigned char, vxk_unsigned);
VXK_NUMBER(unsigned short, vxk_unsigned);
VXK_NUMBER(unsigned int, vxk_unsigned);
VXK_NUMBER(unsigned long, vxk_unsigned);
VXK_NUMBER(unsigned long long, vxk_unsigned);
VXK_NUMBER(char, vxk_signed);
VXK_NUMBER(signed char, vxk_signed);
VXK_NUMBER(short, vxk_signed);
VXK_NUMBER(int, vxk_signed);
VXK_NUMBER(long, vxk_signed);
VXK_NUMBER(long long, vxk_signed);
VXK_NUMBER(float, vxk_real);
VXK_NUMBER(double, vxk_real);

template <typename T> struct param : facts<vxk_value, element<T>::number, sizeof(T)> {
};
template <typename T> struct param<T *> : facts<vxk_pointer, element<T>::number, element<T>::size> {
};
template <typename T>
struct param<const T *> : facts<vxk_const_pointer, element<T>::number, element<T>::size> {
};
template <typename T> struct param<T *__restrict__> : param<T *> {
};

template <unsigned Count> struct table {
    unsigned count;
    struct {
        unsigned kind, number, size;
    } params[Count + 1]; /* One spare, as an array cannot be empty. */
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
